"""What a released reducecheck stored still opens, and its ids keep their meaning."""

import hashlib
import json
import lzma
import shutil
from functools import cache
from pathlib import Path

import pytest

import reducecheck
from reducecheck.core.verdict import Status
from reducecheck.engine.stored import load_report
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.generate.inputs import feeds
from reducecheck.generate.selection import Selection, plan
from reducecheck.report.store import to_json
from reducecheck.runs.merge import merge
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.machine import HOST_ARCH
from reducecheck.triage.bundle.replay import load_test
from reducecheck.triage.name.known import load_known

RELEASED = Path(__file__).parent / "released"
FORMAT_1 = RELEASED / "format-1"
x86 = pytest.mark.skipif(HOST_ARCH != "x86_64", reason="the files were written on x86-64")


def contains(new, old):
    """Whether every value of one JSON document is in another."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


@pytest.mark.parametrize("run", ["sweep", "check"])
def test_a_report_opens_whole(run):
    stored = json.loads((FORMAT_1 / run / "report.json").read_text())
    assert stored["findings"]
    assert contains(json.loads(to_json(load_report(FORMAT_1 / run))), stored)


def test_a_report_merges_with_its_bundles_and_known_failures(tmp_path):
    report = merge([FORMAT_1 / "sweep"], tmp_path, load_known(FORMAT_1 / "known.toml"))
    assert [(f.symptom, f.known) for f in report.findings] == [
        ("stuck-at-minus-zero", False),
        ("undefined symbol: fmaxf", True),
    ]
    assert all((tmp_path / finding.bundle / "case.mlir").exists() for finding in report.findings)
    assert 'id="by-extent"' in (tmp_path / "report.html").read_text()


@x86
@pytest.mark.parametrize("run", ["sweep", "check"])
def test_a_bundle_replays(run):
    [folder] = (FORMAT_1 / run).glob("findings/01-*")
    test = load_test(str(folder))
    assert test.run(resolve("3.12.0"), 120).shows(Status.MISMATCH, "stuck-at-minus-zero")
    assert test.run(resolve(None), 120).status == "pass"


@x86
def test_a_journal_resumes_with_its_suite_and_known_failures(tmp_path, capsys):
    out = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "out")
    # The identity covers the runtime's extension module, which differs by Python version.
    header, *lines = (out / "journal.jsonl").read_text().splitlines()
    header = json.dumps({**json.loads(header), "toolchain": resolve("3.12.0").identity()})
    (out / "journal.jsonl").write_text("\n".join([header, *lines[:-1]]) + "\n")
    report = reducecheck.sweep(
        FORMAT_1 / "suite.toml", known=FORMAT_1 / "known.toml", iree="3.12.0", out=out,
        resume=True, shrink=False, jobs=1, progress=True,
    )  # fmt: skip
    assert "Resuming: 7 kernels done" in capsys.readouterr().err
    stored = load_report(FORMAT_1 / "sweep")
    assert [(r.id, r.status, r.known) for r in report.results] == [
        (r.id, r.status, r.known) for r in stored.results
    ]


@x86
def test_bisect_json_keeps_its_keys_and_its_answer(cli, tmp_path):
    stored = json.loads((FORMAT_1 / "bisect/bisect.json").read_text())
    out = shutil.copytree(FORMAT_1 / "bisect", tmp_path / "out")
    ends = ["--from", stored["before"], "--to", stored["after"]]
    assert cli("bisect", "releases", stored["test"], *ends, "--out", out).returncode == 0
    written = json.loads((out / "bisect.json").read_text())
    assert set(written) >= set(stored) and set(written["steps"][0]) >= set(stored["steps"][0])
    for key in ("format", "outcome", "direction", "culprits", "symptom", "commits"):
        assert written[key] == stored[key]


@cache
def pinned():
    lines = lzma.decompress((RELEASED / "nightly-ids.txt.xz").read_bytes()).decode().splitlines()
    return [tuple(line.split()) for line in lines]


@pytest.mark.slow
def test_the_nightly_keeps_every_released_id():
    assert {name for name, _, _ in pinned()} <= {k.id for k in plan(Selection("nightly")).kernels}


@pytest.mark.parametrize("step", [47, pytest.param(1, marks=pytest.mark.slow)])
def test_an_id_keeps_its_mlir_and_its_inputs(step):
    for name, mlir, inputs in pinned()[::step]:
        kernel, digest = parse_id(name), hashlib.sha256()
        for stack in (stack for feed in feeds(kernel) for stack in feed.arguments):
            digest.update(f"{stack.shape} {stack.dtype}".encode())
            digest.update(stack.tobytes())
        assert hashlib.sha256(kernel.program().mlir.encode()).hexdigest()[:12] == mlir, name
        assert digest.hexdigest()[:12] == inputs, name


def test_a_missing_report_is_not_called_damaged(tmp_path):
    with pytest.raises(BadInput, match=r"^cannot read .*report\.json: No such file"):
        load_report(tmp_path)
