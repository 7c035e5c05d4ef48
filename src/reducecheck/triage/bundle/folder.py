"""A finding's reproducer folder. It needs no reducecheck, and holds no path of its own."""

import json
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, Tensor, dtype_of, element_type
from reducecheck.core.feed import Feed
from reducecheck.core.program import Archive, Config, Program
from reducecheck.core.report import Finding
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput
from reducecheck.files import read_text, write_whole
from reducecheck.oracle import accepted
from reducecheck.report.store import FORMAT, damaged, plain, read_json, typed
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import dump, find_target
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.run_module import driver_source, output_name
from reducecheck.triage.bundle.texts import TEMPLATES, issue_text, repro_script
from reducecheck.triage.case import Case

MANIFEST = "bundle.json"
REFERENCE = "reference.mlir"


@dataclass(frozen=True)
class Bundle:
    case: Case
    verdict: Verdict  # how it failed when it was made
    found_on: str  # the target as it was asked for, which may be `host`
    title: str = ""  # of its finding, once it has been written

    def case_for(self, toolchain: Toolchain) -> Case:
        """A release that is older than the bundle's CPU gets the target that was asked for."""
        if find_target(toolchain, self.case.config.target):
            return self.case
        return self.case.with_config(replace(self.case.config, target=self.found_on))


def _save(folder: Path, stem: str, values: Array) -> dict[str, Any]:
    dtype = dtype_of(values)
    name = output_name(stem, Tensor(values.shape, dtype))
    values = np.require(values, requirements="C")
    if name.endswith(".npy"):
        np.save(folder / name, values)
    else:
        values.view(dtype.unsigned).tofile(folder / name)
    return {"file": name, "shape": values.shape, "dtype": dtype.name}


def _copied(folder: Path, archives: Sequence[Archive]) -> tuple[Archive, ...]:
    """Copy the weights into the bundle, and name them as seen from there."""
    names = [Path(f"weights{index}{own.path.suffix}") for index, own in enumerate(archives)]
    for own, name in zip(archives, names, strict=True):
        shutil.copyfile(own.path, folder / name)
    return tuple(Archive(name, own.scope) for own, name in zip(archives, names, strict=True))


def _archive(folder: Path, described: dict[str, str]) -> Archive:
    path = folder.absolute() / Path(described["file"]).name
    if not path.is_file():
        raise ValueError(f"its weights, {path.name}, are missing")
    return Archive(path, described["scope"])


def write_bundle(
    folder: Path,
    engine: Engine,
    finding: Finding,
    bundle: Bundle,
    actual: Sequence[Array],
) -> None:
    """`actual` holds the outputs of the call that failed."""
    folder.mkdir(parents=True, exist_ok=True)
    case, verdict, program = bundle.case, bundle.verdict, bundle.case.program
    toolchain, timeout, config = engine.toolchain, engine.timeout, case.config
    write_whole(folder / "case.mlir", program.mlir)
    if program.reference:
        write_whole(folder / REFERENCE, program.reference)
    inputs = [_save(folder, f"input{i}", values) for i, values in enumerate(case.arguments)]
    for stem, tensors in (
        ("expected", case.expected),
        ("actual", actual),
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
    if program.echo:
        source = driver_source(program.function, len(inputs), len(outputs) - len(inputs), 1, True)
        write_whole(folder / "driver.mlir", source)
    archives = _copied(folder, program.archives)
    case = replace(case, program=replace(program, archives=archives))
    manifest = {
        "format": FORMAT,
        "title": finding.title,
        "kernel": finding.minimal,
        "verdict": plain(verdict),
        "toolchain": toolchain.version,
        "function": program.function,
        "config": plain(config),
        "found_on": bundle.found_on,
        "echo": program.echo,
        "shape": case.feed.shape if case.feed else None,
        "inputs": inputs,
        "outputs": outputs,
        "parameters": [{"scope": own.scope, "file": own.path.name} for own in archives],
    }
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")

    files = [described["file"] for described in inputs]
    write_whole(folder / "repro.sh", repro_script(toolchain, case, verdict, files, timeout))
    (folder / "repro.sh").chmod(0o755)
    dumped = [] if verdict.status is Status.TIMEOUT else _dump(toolchain, folder, program, timeout)
    issue = issue_text(toolchain, finding, case, verdict, files, dumped)
    write_whole(folder / "issue.md", issue)


def _dump(toolchain: Toolchain, folder: Path, program: Program, timeout: float) -> list[str]:
    """Fill `compiled/`. The compiler gets a copy of the source, as a wrapper may edit its input."""
    with process.scratch() as scratch:
        (scratch / "case.mlir").write_text(program.mlir, encoding="utf-8")
        (scratch / "dumps").mkdir()
        files = dump(toolchain, scratch / "case.mlir", program.config, scratch / "dumps", timeout)
        for file in files:
            data = file.read_bytes()
            (folder / "compiled").mkdir(exist_ok=True)
            (folder / "compiled" / file.name).write_bytes(
                data if file.suffix == ".bc" else data.replace(f"{scratch}/".encode(), b"")
            )
        return [file.name for file in files][:12]


def _element(name: str) -> DType:
    if (dtype := element_type(name)) is None:
        raise ValueError(f"unknown element type {name!r}")
    return dtype


def _load(folder: Path, described: dict[str, Any]) -> Array:
    path, dtype = folder / Path(described["file"]).name, _element(described["dtype"])
    values = np.load(path) if path.suffix == ".npy" else np.fromfile(path, dtype.numpy)
    return np.asarray(values.view(dtype.numpy).reshape(1, *described["shape"]))


def load_bundle(folder: Path) -> Bundle:
    if not (folder / MANIFEST).exists():
        raise BadInput(f"{folder} is not a bundle: it has no {MANIFEST}")
    manifest = read_json(folder / MANIFEST)
    mlir = read_text(folder / "case.mlir")
    reference = read_text(folder / REFERENCE) if (folder / REFERENCE).exists() else ""
    try:
        feed = None
        if manifest["shape"] is not None:
            arguments = [_load(folder, described) for described in manifest["inputs"]]
            feed = Feed(tuple(manifest["shape"]), arguments, np.full((1, 1), "bundle", object))
        types = tuple(Tensor(tuple(o["shape"]), _element(o["dtype"])) for o in manifest["outputs"])
        takes = tuple(Tensor(a.shape[1:], dtype_of(a)) for a in (feed.arguments if feed else []))
        program = Program(
            mlir, manifest["function"], takes, types[: len(types) - len(takes) * manifest["echo"]],
            typed(Config, manifest["config"]), manifest["echo"], reference,
            tuple(_archive(folder, own) for own in manifest.get("parameters", ())),
        )  # fmt: skip
        case = Case(program, feed, types, tuple(accepted.load(folder / "accepted.npz")))
        verdict = typed(Verdict, manifest["verdict"])
        return Bundle(case, verdict, manifest["found_on"], str(manifest["title"]))
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise damaged(folder, error) from None
