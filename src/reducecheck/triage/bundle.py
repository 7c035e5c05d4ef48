"""A finding's reproducer folder. It needs no reducecheck, and holds no path of its own."""

import json
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Config
from reducecheck.core.report import Finding
from reducecheck.core.verdict import Status, Verdict
from reducecheck.errors import BadInput
from reducecheck.files import decode, read_bytes
from reducecheck.oracle import accepted
from reducecheck.report.store import FORMAT, damaged, plain, read_json, typed
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import describe_host, dump, find_target
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.run_module import driver_source, output_name
from reducecheck.triage.case import Case, Outcome
from reducecheck.triage.repro import TEMPLATES, issue_text, repro_script

MANIFEST = "bundle.json"


def _save(folder: Path, stem: str, values: Array) -> dict[str, Any]:
    dtype = dtype_of(values)
    name = output_name(stem, Tensor(values.shape, dtype))
    values = np.require(values, requirements="C")
    if name.endswith(".npy"):
        np.save(folder / name, values)
    else:
        values.view(dtype.unsigned).tofile(folder / name)
    return {"file": name, "shape": values.shape, "dtype": dtype.name}


def _resolved(toolchain: Toolchain, case: Case, outcome: Outcome, timeout: float) -> Config:
    """The config with `host` replaced by the CPU's name, so that it means the same elsewhere."""
    host = describe_host(toolchain) if case.config.target == "host" else None
    named = find_target(toolchain, host.cpu) if host else None
    if not host or not named:
        return case.config
    config = replace(case.config, target=host.cpu)
    if outcome.verdict.status is Status.TIMEOUT:
        return config
    # A name can imply features that a virtual machine hides, or that an old release did not detect.
    for candidate in (config, *(replace(config, target=t) for t in ("x86-64-v3", "generic"))):
        again = replace(case, config=candidate).run(toolchain, timeout).verdict
        if again.shows(outcome.verdict.status, outcome.verdict.symptom):
            return candidate
    return config if named.features <= host.features else case.config


def write_bundle(
    folder: Path,
    toolchain: Toolchain,
    finding: Finding,
    case: Case,
    outcome: Outcome,
    timeout: float,
) -> None:
    """`outcome` is how the case fails."""
    folder.mkdir(parents=True, exist_ok=True)
    config, verdict = _resolved(toolchain, case, outcome, timeout), outcome.verdict
    (folder / "case.mlir").write_text(case.mlir)
    arguments = [stack[0, ...] for stack in case.feed.arguments] if case.feed else []
    inputs = [_save(folder, f"input{i}", values) for i, values in enumerate(arguments)]
    for stem, tensors in (
        ("expected", case.expected),
        ("actual", [o[0, ...] for o in outcome.outputs]),
    ):
        for index, values in enumerate(tensors):
            _save(folder, f"{stem}{index}", values)
    outputs = [
        {"file": output_name(f"output{i}", t), "shape": t.shape, "dtype": t.dtype.name}
        for i, t in enumerate(case.types)
    ]
    accepted.save(folder / "accepted.npz", case.accepted)
    shutil.copyfile(accepted.__file__, folder / "accepted.py")
    shutil.copyfile(TEMPLATES / "compare.py.txt", folder / "compare.py")
    if case.echo:
        source = driver_source(case.function, len(inputs), len(outputs) - len(inputs), 1, True)
        (folder / "driver.mlir").write_text(source)
    manifest = {
        "format": FORMAT,
        "title": finding.title,
        "kernel": finding.minimal,
        "verdict": plain(verdict),
        "toolchain": toolchain.version,
        "function": case.function,
        "config": plain(config),
        "found_on": case.config.target,
        "echo": case.echo,
        "shape": case.feed.shape if case.feed else None,
        "inputs": inputs,
        "outputs": outputs,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")

    resolved = replace(case, config=config)
    files = [described["file"] for described in inputs]
    (folder / "repro.sh").write_text(repro_script(toolchain, resolved, verdict, files, timeout))
    (folder / "repro.sh").chmod(0o755)
    dumped = [] if verdict.status is Status.TIMEOUT else _dump(toolchain, folder, config, timeout)
    issue = issue_text(toolchain, finding, resolved, verdict, files, dumped)
    (folder / "issue.md").write_text(issue)


def _dump(toolchain: Toolchain, folder: Path, config: Config, timeout: float) -> list[str]:
    with process.scratch() as dumps:
        files = dump(toolchain, folder / "case.mlir", config, dumps, timeout)
        for file in files:
            (folder / "compiled").mkdir(exist_ok=True)
            text = (
                file.read_bytes().replace(f"{folder}/".encode(), b"")
                if file.suffix != ".bc"
                else file.read_bytes()
            )
            (folder / "compiled" / file.name).write_bytes(text)
        return [file.name for file in files][:12]


@dataclass(frozen=True)
class Bundle:
    case: Case
    verdict: Verdict  # how it failed when it was made
    found_on: str  # the target as it was asked for, which may be `host`


def _load(folder: Path, described: dict[str, Any]) -> Array:
    path, dtype = folder / Path(described["file"]).name, DTYPES[described["dtype"]]
    values = np.load(path) if path.suffix == ".npy" else np.fromfile(path, dtype.numpy)
    return np.asarray(values.view(dtype.numpy).reshape(1, *described["shape"]))


def load_bundle(folder: Path) -> Bundle:
    if not (folder / MANIFEST).exists():
        raise BadInput(f"{folder} is not a bundle: it has no {MANIFEST}")
    manifest = read_json(folder / MANIFEST)
    mlir = decode(read_bytes(folder / "case.mlir"), folder / "case.mlir")
    try:
        feed = None
        if manifest["shape"] is not None:
            arguments = [_load(folder, described) for described in manifest["inputs"]]
            feed = Feed(tuple(manifest["shape"]), arguments, np.full((1, 1), "bundle", object))
        case = Case(
            mlir, manifest["function"], typed(Config, manifest["config"]), feed,
            tuple(Tensor(tuple(o["shape"]), DTYPES[o["dtype"]]) for o in manifest["outputs"]),
            tuple(accepted.load(folder / "accepted.npz")), echo=manifest["echo"],
        )  # fmt: skip
        return Bundle(case, typed(Verdict, manifest["verdict"]), manifest["found_on"])
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise damaged(folder, error) from None
