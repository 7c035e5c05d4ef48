"""A finding's reproducer folder. It needs no reducecheck, and holds no path of its own."""

import json
import shlex
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from reducecheck.cases.inputs import Feed
from reducecheck.cases.profiles import Config
from reducecheck.dtypes import DTYPES, Array, Tensor, as_f64, dtype_of
from reducecheck.errors import BadInput
from reducecheck.files import decode, read_bytes
from reducecheck.oracle import accepted
from reducecheck.report import markup
from reducecheck.report.model import Finding, Verdict
from reducecheck.report.store import FORMAT, damaged, plain, read_json, typed
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import (
    HOST_ARCH,
    KEEP_F64,
    describe_host,
    dump,
    find_target,
    flags_for,
)
from reducecheck.toolchain.fault import Status
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.run_module import driver_source, output_name
from reducecheck.toolchain.runner import QEMU
from reducecheck.triage.case import Case, Outcome

MANIFEST = "bundle.json"
_HERE = Path(__file__).parent / "templates"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE), undefined=jinja2.StrictUndefined, trim_blocks=True,
    keep_trailing_newline=True,
)  # fmt: skip
_TEMPLATES.filters.update(shell=shlex.quote, text=markup.text, code=markup.code, block=markup.block)
_SHOWN_MLIR = 20_000


def _save(folder: Path, stem: str, values: Array) -> dict[str, Any]:
    dtype = dtype_of(values)
    name = output_name(stem, Tensor(values.shape, dtype))
    values = np.require(values, requirements="C")
    if name.endswith(".npy"):
        np.save(folder / name, values)
    else:
        values.view(dtype.unsigned).tofile(folder / name)
    return {"file": name, "shape": values.shape, "dtype": dtype.name}


def _input_spelling(described: dict[str, Any], values: Array, inline: bool) -> str:
    """As iree-run-module takes it. With `inline`, small finite values are written out."""
    type_ = Tensor(values.shape, dtype_of(values))
    if inline and values.size > 0 and type_.dtype.name in ("f32", "f64", "i32", "i64"):
        numbers = [str(value) for value in values.reshape(-1)]
        ordinary = np.isfinite(wide := as_f64(values)) & ((wide == 0) | (np.abs(wide) > 1e-30))
        if ordinary.all() and (len(set(numbers)) == 1 or values.size <= 64):
            return f"{type_}={numbers[0] if len(set(numbers)) == 1 else ','.join(numbers)}"
    return (
        f"@{described['file']}"
        if described["file"].endswith(".npy")
        else f"{type_}=@{described['file']}"
    )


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
    shutil.copyfile(_HERE / "compare.py.txt", folder / "compare.py")
    if case.echo:
        source = driver_source(case.function, len(inputs), len(outputs) - len(inputs), 1, True)
        (folder / "driver.mlir").write_text(source)
    manifest = {
        "format": FORMAT, "title": finding.title, "kernel": finding.minimal, "verdict": plain(verdict),
        "toolchain": toolchain.version, "function": case.function, "config": plain(config),
        "found_on": case.config.target, "echo": case.echo, "shape": case.feed.shape if case.feed else None,
        "inputs": inputs, "outputs": outputs,
    }  # fmt: skip
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")

    target = find_target(toolchain, config.target)
    emulator = QEMU if target and target.arch != HOST_ARCH else ()
    hangs, runs = verdict.status is Status.TIMEOUT, verdict.stage != "compile"
    spelled = [
        [_input_spelling(*pair, inline) for pair in zip(inputs, arguments, strict=True)]
        for inline in (False, True)
    ]
    script = _TEMPLATES.get_template("repro.sh.j2").render(
        tools=["iree-compile", *(emulator[:1] or ["iree-run-module"]) * runs, *["timeout"] * hangs],
        flags=flags_for(toolchain, replace(config, f64=False)), keep_f64=KEEP_F64 if config.f64 else (),
        limit=f"timeout -s KILL {timeout:g} " if hangs else "", stage=verdict.stage, status=verdict.status,
        runner=shlex.join(emulator) + ' "${AARCH64_RUN_MODULE:?name an aarch64 iree-run-module}"' if emulator else "iree-run-module",
        device=config.driver, function=case.function, echo=case.echo, inputs=spelled[0],
        outputs=[output["file"] for output in outputs],
    )  # fmt: skip
    (folder / "repro.sh").write_text(script)
    (folder / "repro.sh").chmod(0o755)

    commands = [["iree-compile", "case.mlir", *flags_for(toolchain, config), "-o", "case.vmfb"]]
    if runs:
        call = [
            "iree-run-module",
            f"--device={config.driver}",
            "--module=case.vmfb",
            f"--function={case.function}",
        ]
        commands.append([*emulator, *call, *(f"--input={text}" for text in spelled[1])])
    dumped = [] if hangs else _dump(toolchain, folder, config, timeout)
    issue = _TEMPLATES.get_template("issue.md.j2").render(
        f=finding, stage=verdict.stage, toolchain=toolchain, cpu=config.target, dumped=dumped,
        mlir=case.mlir if len(case.mlir) < _SHOWN_MLIR else "// too long to show: see case.mlir",
        commands=map(shlex.join, commands), needs_files=runs and any("@" in text for text in spelled[1]),
    )  # fmt: skip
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
