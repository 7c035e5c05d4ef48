"""Writes and reads a bundle, which needs no reducecheck to run and holds no absolute path."""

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
from reducecheck.toolchain.interface import Toolchain, tensor_file
from reducecheck.triage.bundle.texts import TEMPLATES, issue_text
from reducecheck.triage.case import Case
from reducecheck.triage.upstream import Culprit, Reproducer, reproduce_whole

MANIFEST = "bundle.json"
REFERENCE = "reference.mlir"


@dataclass(frozen=True)
class Bundle:
    case: Case
    verdict: Verdict  # how it failed when it was made
    found_on: str  # the target as it was asked for, which may be `host`
    title: str = ""  # of its finding, once it has been written
    option: str = "--iree"  # the one that names the kind of toolchain on which it was found

    def case_for(self, toolchain: Toolchain) -> Case:
        """Give the case, for the target first asked for if the toolchain does not know its CPU."""
        if toolchain.targets.knows(self.case.config.target):
            return self.case
        return self.case.with_config(replace(self.case.config, target=self.found_on))


def _save(folder: Path, stem: str, values: Array) -> dict[str, Any]:
    dtype = dtype_of(values)
    name = tensor_file(stem, Tensor(values.shape, dtype))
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
    """Write all the files of a bundle. `actual` holds the outputs of the call that failed."""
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
        {"file": tensor_file(f"output{i}", t), "shape": t.shape, "dtype": t.dtype.name}
        for i, t in enumerate(case.types)
    ]
    accepted.save(folder / "accepted.npz", case.accepted)
    shutil.copyfile(accepted.__file__, folder / "accepted.py")
    shutil.copyfile(TEMPLATES / "compare.py.txt", folder / "compare.py")
    archives = _copied(folder, program.archives)
    case = replace(case, program=replace(program, archives=archives))
    manifest = {
        "format": FORMAT,
        "title": finding.title,
        "fault": finding.fault,
        "kernel": finding.minimal,
        "verdict": plain(verdict),
        "toolchain": toolchain.version,
        "option": toolchain.option,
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

    files = {own["file"]: values for own, values in zip(inputs, case.arguments, strict=True)}
    steps = toolchain.reproduction(case.program, files, case.types, verdict, timeout)
    for name, text in steps.files.items():
        write_whole(folder / name, text)
    (folder / "repro.sh").chmod(0o755)
    if steps.lit:
        culprit = Culprit(
            case, verdict, [own[None] for own in actual], " or ".join(finding.passes), ""
        )
        if isinstance(shown := reproduce_whole(engine, culprit, steps.lit), Reproducer):
            shown.write(folder)
        else:
            finding = replace(finding, evidence=(*finding.evidence, shown.summary))
    dumps = {} if verdict.status is Status.TIMEOUT else toolchain.inspect(program, timeout).dumps()
    for name, data in dumps.items():
        (folder / "compiled").mkdir(exist_ok=True)
        (folder / "compiled" / name).write_bytes(data)
    issue = issue_text(toolchain, finding, program, verdict, steps, list(dumps))
    write_whole(folder / "issue.md", issue)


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
        option = str(manifest.get("option", Bundle.option))
        return Bundle(case, verdict, manifest["found_on"], str(manifest["title"]), option)
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise damaged(folder, error) from None
