"""Never green when something is wrong, and never red for the machine's or the user's fault."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections import namedtuple

import pytest

import reducecheck
from reducecheck.engine.stored import load_report
from reducecheck.runs.merge import merge
from reducecheck.toolchain.find import resolve
from reducecheck.triage.bundle.replay import load_test
from reducecheck.triage.changes import Change, compare

ONE = {
    "op": "max", "variant": "maximumf", "dtype": "f32", "shape": "5x37", "static": True,
    "init": "identity", "pattern": "normal", "jobs": 1, "shrink": False,
    "target": "generic",  # a failure on the host is compiled again for several common CPUs
}  # fmt: skip
SEVERAL = '[ "$(grep -c func.func "$source")" -gt 1 ]'


# maxnumf does not link with these. A host with AVX512-FP16 would not call fmaxf.
HALF = {"dtype": "f16", "target": "x86-64-v3"}


def run(**changes):
    return reducecheck.sweep(**{**ONE, **changes})


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("misbehaviour", "status"),
    [('sed -i s/maximumf/minimumf/ "$source"', "mismatch"), ("kill -SEGV $$", "crash")],
)
def test_a_fault_that_needs_several_functions_is_bundled_with_them(
    wrapped, tmp_path, misbehaviour, status
):
    tools = wrapped(f"if {SEVERAL}; then {misbehaviour}; fi")
    report = run(shape=["5x37", "4x16", "3x8"], iree=tools, out=tmp_path / "out", shrink=True)
    [finding] = report.findings
    assert (report.exit_code(), finding.status, finding.minimal) == (1, status, "")
    assert finding.reproduced == finding.reruns > 0
    bundle = load_test(str(tmp_path / "out" / finding.bundle))
    assert bundle.mlir.count("func.func") == 2
    assert [bundle.run(resolve(s), 120).status for s in (str(tools), None)] == [status, "pass"]


@pytest.mark.thorough
@pytest.mark.parametrize("shapes", [["5x37"], ["5x37", "4x16"]])
def test_one_wrong_value_is_intermittent_and_keeps_its_output(wrapped, tmp_path, shapes):
    mark = shlex.quote(str(tmp_path / "spoilt"))
    once = f"""if [ ! -e {mark} ]; then
      touch {mark}; "$real" "$@"
      for a; do case $a in --output=@*) out=${{a#--output=@}}; break;; esac; done
      printf '\\0\\0\\366\\102' | dd of="$out" bs=1 seek=$(($(wc -c < "$out") - 4)) conv=notrunc
      exit 0
    fi"""
    report = run(shape=shapes, iree=wrapped(run=once), out=tmp_path / "out")
    [finding] = report.findings
    assert report.exit_code() == 1 and finding.example.actual == "123.0"
    assert "intermittent" in finding.steadiness and "0 of 10" in finding.steadiness
    assert "123.0" in dict(finding.values)["actual"]
    assert (tmp_path / "out" / finding.bundle / "actual0.npy").exists()


def test_a_flag_that_breaks_every_compile_is_a_finding(wrapped):
    tools = wrapped()
    script = (tools / "iree-compile").read_text()
    refusal = "echo \"case.mlir:3:8: error: failed to legalize operation 'x.y'\" >&2; exit 1"
    (tools / "iree-compile").write_text(
        script.replace("\n", f'\ncase "$*" in *--iree-opt-level*) {refusal};; esac\n', 1)
    )
    [result] = run(profile="O3", iree=tools).results
    assert result.status == "compile-error"


def test_going_from_pass_to_unsupported_is_news(cli, wrapped, tmp_path):
    lacking = "echo \"case.mlir:3:8: error: custom op 'arith.maximumf' is unknown\" >&2; exit 1"
    tools = wrapped(f'if grep -q 4x16x "$source"; then {lacking}; fi')
    old = run(shape=["5x37", "4x16"], out=tmp_path / "old")
    assert run(shape=["5x37", "4x16"], iree=tools, out=tmp_path / "new").ok
    done = cli("diff", tmp_path / "old", tmp_path / "new")
    assert done.returncode == 1 and "no longer checked: 1" in done.stdout
    night = merge([tmp_path / "new"], tmp_path / "night", None, last=old)
    assert (night.exit_code(), night.lost) == (1, ("max.maximumf.f32.4x16.ax1.cpu-generic",))
    assert "can no longer be checked" in (tmp_path / "night/summary.md").read_text()


@pytest.mark.thorough
def test_a_shipped_known_failure_does_not_cover_a_worse_one(wrapped, pytestconfig):
    selection = {
        "op": "softmax", "dtype": "bf16", "shape": "4x16", "producer": "narrow",
        "placement": "body", "pattern": (), "target": "x86-64-v3",
        "known": pytestconfig.rootpath / "known-failures.toml",
    }  # fmt: skip
    nan = "sed -i 's/math.exp %d : bf16/arith.constant 0x7FC0 : bf16/' \"$source\""
    known, worse = run(**selection), run(**selection, iree=wrapped(nan))
    assert [bool(report.results[0].known) for report in (known, worse)] == [True, False]
    [pair] = compare(known.results, worse.results)[Change.WORSE]
    assert "now also on normal" in pair.story


def test_a_sweep_that_cannot_check_leaves_no_green_report(wrapped, tmp_path):
    assert run(out=tmp_path / "out").ok
    tools = wrapped()
    (tools / "iree-compile").write_text("#!/bin/sh\nexit 127\n")
    with pytest.raises(reducecheck.CannotCheck):
        run(iree=tools, out=tmp_path / "out")
    for name in ("summary.md", "junit.xml", "report.html"):
        page = (tmp_path / "out" / name).read_text()
        assert "Could not check" in page and "Nothing new" not in page
    assert load_report(tmp_path / "out").exit_code() == 3
    assert (tmp_path / "out/journal.jsonl").read_text().count("\n") == 2


def test_a_tmpdir_with_a_space_passes(sweep, tmp_path):
    (tmp_path / "it's a b").mkdir()
    options = "--op max --variant maximumf --dtype f32 --shape 4 --static --init identity --jobs 1"
    assert sweep(options, env={"TMPDIR": str(tmp_path / "it's a b")}).returncode == 0


@pytest.mark.parametrize(
    ("tool", "said", "code", "cause"),
    [
        ("run", "error while loading shared libraries: libc++.so", 127, "iree-run-module cannot"),
        ("compile", "error: target backend 'llvm-cpu' not registered", 1, "without the llvm-cpu"),
        ("compile", "LLVM ERROR: IO failure: No space left on device", 1, "TMPDIR.*No space"),
    ],
)
def test_a_broken_machine_is_named_and_is_no_finding(wrapped, tmp_path, tool, said, code, cause):
    tools = wrapped(**{tool: f"echo {shlex.quote(said)} >&2; exit {code}"})
    with pytest.raises(reducecheck.CannotCheck, match=cause):
        run(iree=tools, out=tmp_path / "out")
    assert "Could not check" in (tmp_path / "out/summary.md").read_text()


def test_a_tool_that_dies_silently_on_a_full_disk_is_no_finding(wrapped, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(4096))
    with pytest.raises(reducecheck.CannotCheck, match="No space"):
        run(iree=wrapped("kill -BUS $$"))


def test_a_longer_timeout_retries_what_timed_out(tmp_path):
    assert run(timeout=0.001, out=tmp_path).results[0].status == "timeout"
    assert run(out=tmp_path, resume=True).ok


@pytest.mark.thorough
def test_only_unchanged_files_of_the_same_command_are_deleted(tmp_path):
    failing = {"variant": "maxnumf", "out": tmp_path, **HALF}
    bundle = tmp_path / run(**failing).findings[0].bundle
    mlir = (bundle / "case.mlir").read_text().replace("maxnumf", "maximumf")
    assert reducecheck.check(mlir, ["5x37xf16=1"], out=tmp_path).ok
    assert (bundle / "repro.sh").exists() and (tmp_path / "journal.jsonl").exists()

    for file in (bundle / "issue.md", tmp_path / "summary.md"):
        file.write_text("mine")
    assert tmp_path / run(**failing).findings[0].bundle != bundle
    assert run(out=tmp_path).ok
    assert list((tmp_path / "findings").iterdir()) == [bundle] and (bundle / "case.mlir").exists()
    assert (
        (bundle / "issue.md").read_text() == (tmp_path / "summary.edited.md").read_text() == "mine"
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"[[grid]]\nop = 'max'\nshape = {[f'{n}x2' for n in range(39_601)]}", "limit of 5,000"),
        (
            f"[[grid]]\nop = 'max'\nshape = {[f'{n}x2' for n in range(4000)]}\n"
            "dtype = ['f32', 'f16']\nproducer = ['abs', 'negate', 'scale', 'pad', 'mask']",
            "limit of 150,000",
        ),
        ("grid = " + "[" * 1200 + "]" * 1200, "nested too deeply"),
    ],
    ids=["axis", "product", "nesting"],
)
def test_a_suite_past_a_limit_is_refused(tmp_path, text, said):
    (tmp_path / "suite.toml").write_text(text)
    with pytest.raises(reducecheck.BadInput, match=said):
        reducecheck.sweep(tmp_path / "suite.toml")


def test_a_signal_that_python_drops_still_stops_the_command():
    script = """if True:
        import os, signal, time
        from reducecheck.cli import kernels, main

        class Dropping:
            def __del__(self):
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(1)

        def plan(_):
            Dropping()
            time.sleep(60)

        kernels.plan = plan
        main.main()
    """
    done = subprocess.run([sys.executable, "-c", script, "list"], capture_output=True, timeout=50)
    assert done.returncode == 128 + signal.SIGINT


@pytest.mark.thorough
def test_an_accented_reason_survives_an_ascii_locale(cli, tmp_path):
    run(variant=["maximumf", "maxnumf"], out=tmp_path / "shard", **HALF)
    entry = "kernels = '*'\nstatus = 'compile-error'\nsymptoms = 'undefined symbol: fmaxf'"
    (tmp_path / "known.toml").write_text(f"[[known]]\nreason = 'déjà vu'\n{entry}", "utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for command in (["merge"], ["nightly", "conclude"]):
        options = ["--out", tmp_path / "all", "--known", tmp_path / "known.toml"]
        done = cli(*command, tmp_path / "shard", *options, env=ascii_only)
        assert done.returncode == 0, done.stderr
        assert "déjà vu" in (tmp_path / "all/summary.md").read_text("utf-8")


def test_a_value_with_one_meaning_is_accepted(cli):
    typed = "--op Max --variant MAXIMUMF --dtype F32 --dtype float32 --dtype bfloat16 --shape 5X37"
    done = cli("list", *typed.split(), "--static", "--init", "Identity", "--profile", "o3")
    assert done.stdout.split() == [f"max.maximumf.{t}.5x37.ax1.with-O3" for t in ("f32", "bf16")]


@pytest.mark.thorough
def test_a_toolchain_without_the_old_back_end_flag_is_asked_in_the_new_way(wrapped, tmp_path):
    tools, old = wrapped(), "iree-hal-target-backends"
    (tools / "iree-compile").write_text(f"""#!/bin/sh
case "$*" in
  *--help-hidden*) {resolve(None).compiler} "$@" | grep -v -e --{old}; exit;;
  *--{old}*) echo "Unknown command line argument '--{old}'" >&2; exit 1;;
esac
exec {resolve(None).compiler} "$@"
""")
    report = run(variant=["maximumf", "maxnumf"], iree=tools, out=tmp_path / "out", **HALF)
    assert [result.status for result in report.results] == ["pass", "compile-error"]
    script = tmp_path / "out" / report.findings[0].bundle / "repro.sh"
    done = subprocess.run(
        script, env={"PATH": f"{tools}:{os.defpath}"}, capture_output=True, text=True
    )
    assert done.returncode == 1 and "fmaxf" in done.stderr
    assert f"compiler version {resolve(None).release}" in done.stdout


@pytest.mark.thorough
def test_a_change_of_cpu_is_no_regression(cli, wrapped, tmp_path):
    run(target=["host", "generic"], out=tmp_path / "old")
    on_host = 'case "$*" in *cpu=host*) sed -i s/maximumf/minimumf/ "$source";; esac'
    new = run(target=["host", "generic"], iree=wrapped(on_host), out=tmp_path / "new")
    assert new.cpu and cli("diff", tmp_path / "old", tmp_path / "new").returncode == 1
    document = json.loads((tmp_path / "new/report.json").read_text())
    (tmp_path / "new/report.json").write_text(json.dumps({**document, "cpu": "another"}))
    done = cli("diff", tmp_path / "old", tmp_path / "new")
    assert done.returncode == 0 and "changed with the CPU: 1" in done.stdout
