"""Loads a user's MLIR as programs to compile, and as a module for the oracle to read."""

import contextlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from reducecheck.core.program import Archive, Config, Program
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.files import decode, read_bytes
from reducecheck.ir import custom, scan
from reducecheck.ir.model import Operation, public_functions
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.ir.types import element_of
from reducecheck.load import dumped
from reducecheck.load.in_place import InPlace, returning_changes, takes_mutable
from reducecheck.load.locations import SourceOps
from reducecheck.load.names import Names, names_in_onnx, names_in_text
from reducecheck.load.parameters import Weights
from reducecheck.load.signature import (
    chosen_functions,
    signature,
    takes_scalars,
    with_scalars_boxed,
)
from reducecheck.load.sizes import require_within_limits
from reducecheck.load.types import declared_type
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.interface import Phase

TEXT_NAME = "input.mlir"  # stands for MLIR that came as text and not as a file
_EXECUTABLE = re.compile(r"^ *(flow|hal)\.executable ", re.MULTILINE)
FRONT_ENDS = {"torch", "torch_c", "tosa", "stablehlo", "chlo", "vhlo", "mhlo", "ml_program"}
_MODEL_FILE = "source/model.mlir"  # what the importers are given, whatever the user's file is named


@dataclass(frozen=True)
class Model:
    """A user's file."""

    name: str
    programs: tuple[Program, ...]  # one for each function to check; they share their MLIR
    source: Operation  # as it was written, or else as the toolchain under test imported it
    lower: Callable[[], Operation | None]
    imported: bool  # `module` is what the toolchain's importer made of a front end's dialect
    source_ops: SourceOps
    weights: Weights
    dumped: bool = False  # each function stands for the dumped dispatch of the same name
    in_place: Mapping[str, InPlace] = field(default_factory=dict)  # by the name of the function
    onnx: Path | None = None  # the file, if it is one of ONNX

    @cached_property
    def module(self) -> Operation | None:
        """Give what the oracle reads, or None if the importer fails. Lowering can take seconds."""
        return self.lower()

    def with_reference(self, program: Program) -> Program:
        """Add the linalg spelling of a front end's program, which a bundle keeps."""
        if self.imported and self.module and program.mlir == self.programs[0].mlir:
            return replace(program, reference=printed(self.module))
        return program

    def only_program(self) -> Program:
        """Give the one function to check, because inputs can be given for only one."""
        if len(self.programs) > 1:
            names = ", ".join(program.function for program in self.programs)
            raise BadInput(f"{self.name} has several functions; pass --function: {names}")
        return self.programs[0]

    def names(self, program: Program) -> Names:
        if self.onnx:
            return names_in_onnx(self.onnx)
        return names_in_text(program.mlir, program.function.removesuffix("_on_tensors"))

    def name_of(self, program: Program) -> str:
        return f"@{program.function} in {self.name}"


def onnx_file(given: str | Path) -> Path | None:
    return given if isinstance(given, Path) and given.suffix.lower() == ".onnx" else None


def source_of(given: str | Path) -> tuple[str, str | bytes]:
    """Give a name for MLIR text or an MLIR file, and its text or its bytecode."""
    if isinstance(given, str):
        return TEXT_NAME, given.removeprefix("\N{BYTE ORDER MARK}")
    data = read_bytes(given)
    if data.startswith(custom.BYTECODE):
        return given.name, data
    try:
        return given.name, decode(data, given)
    except BadInput:
        if b"\0" in data:
            raise BadInput(f"{given} is neither MLIR text nor MLIR bytecode") from None
        # iree-compile takes any bytes in a comment, such as a name in a Windows code page.
        return given.name, decode(data.decode("latin-1").encode(), given)


def lowered(engine: Engine, source: str | bytes, name: str, config: Config) -> Operation | None:
    """Have the toolchain's importers turn a module into linalg. Gives None if they fail."""
    try:
        text = engine.toolchain.lowered(
            source, config, Phase.LINALG, engine.timeout, locations=True, file=_MODEL_FILE
        )
    except Fault:
        return None
    return read(text.replace(scan.quoted(_MODEL_FILE), scan.quoted(name)))


def _has_f64(module: Operation) -> bool:
    for op in module.walk():
        arguments = (a for region in op.regions for block in region.blocks for a in block.arguments)
        for value in (*op.results, *arguments):
            tensor = declared_type(value.type)
            if str(tensor.dtype if tensor else element_of(value.type)) == "f64":
                return True
    return False


def in_front_end_dialect(module: Operation) -> bool:
    return any(op.dialect in FRONT_ENDS for op in module.walk())


def _as_written(engine: Engine, source: str | bytes, name: str, config: Config) -> Operation:
    """Read a file with the installed IREE or, if that cannot, with the toolchain under test."""
    try:
        return custom.parse(source, name)
    except BadInput as error:
        if module := lowered(engine, source, name, config):
            return module
        if isinstance(source, str) and _EXECUTABLE.search(source):
            advice = "a dump can be read only by its own release: pass that as --iree"
            raise BadInput(f"{error}; {advice}") from None
        raise


def _is_flow_output(module: Operation) -> bool:
    entries = public_functions(module).values()
    executables = any(op.name == "flow.executable" for op in module.children())
    return executables and all(entry.attribute("iree.abi.stub") for entry in entries)


def _importer(engine: Engine) -> Engine:
    """Choose the installed IREE's importers for a folder that claims to be that release."""
    tested = engine.toolchain
    if tested.release and tested.spec not in ("", tested.release):
        with contextlib.suppress(CannotCheck):
            if (installed := resolve(None)).banner == tested.banner:
                return replace(engine, toolchain=installed)
    return engine


def load_model(
    given: str | Path, function: str | None, config: Config, engine: Engine,
    archives: tuple[Archive, ...] = (), name: str = "",
) -> Model:  # fmt: skip
    """Load a file or a text. `name` stands for the text in messages."""
    weights, toolchain = Weights(archives), engine.toolchain
    if onnx := onnx_file(given):
        name = onnx.name
        source: str | bytes = toolchain.import_onnx(onnx, engine.timeout)
    else:
        own_name, source = source_of(given)
        name = name or own_name
    plain = toolchain.starting_at(config, Phase.SOURCE)
    written = _as_written(engine, source, name, replace(plain, f64=True))
    if any(op.dialect == "vhlo" for op in written.walk()):  # a portable artifact of StableHLO
        source = custom.pretty(
            custom.parse(_importer(engine).toolchain.import_portable(source, engine.timeout), name)
        )
        written = custom.parse(source, name)
    require_within_limits(written, name)
    weights.require(written)
    source_ops = SourceOps(written, name)
    if is_dump := dumped.is_dumped(written):
        written = dumped.as_functions(written)
        source = dumped.text_of(written)
    config = replace(config, f64=_has_f64(written))
    if isinstance(source, bytes):  # a bundle needs text
        source = custom.pretty(written)
    if _is_flow_output(written):  # or its dispatches would be formed and named a second time
        config = toolchain.starting_at(config, Phase.DISPATCHES)
    in_place = {}
    for own, op in public_functions(written).items():
        if takes_mutable(op):
            rewritten, changed = returning_changes(written, own)
            takes, gives = signature(rewritten, own, name)
            gives = gives[: len(gives) - len(changed)]
            program = Program(source, own, takes, gives, config, echo=True, archives=archives)
            written, in_place[own] = rewritten, InPlace(program, changed)
    source = printed(written, locations=True) if in_place else source
    functions = chosen_functions(written, function, name)
    for index, own in enumerate(functions):
        if takes_scalars(written.symbols()[own]):
            written, functions[index] = with_scalars_boxed(written, own)
            source = printed(written)
    imported = in_front_end_dialect(written)
    as_is = not imported and not toolchain.changes_meaning(config)

    def lower() -> Operation | None:
        return written if as_is else lowered(_importer(engine), source, name, config)

    programs = (
        Program(source, own, *signature(written, own, name), config, archives=archives)
        for own in functions
    )
    return Model(
        name,
        tuple(programs),
        written,
        lower,
        imported,
        source_ops,
        weights,
        is_dump,
        in_place,
        onnx,
    )
