"""A user's MLIR file: its text, the function to call, and that function's types."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reducecheck.core.dtypes import Tensor
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.files import decode, read_bytes
from reducecheck.load.recognise import Reduction, Unrecognised, recognise
from reducecheck.load.types import printed_type
from reducecheck.report.markup import printable
from reducecheck.toolchain import process
from reducecheck.toolchain.find import Toolchain

_BYTECODE = b"ML\xefR"
_FUNCTIONS = ("func.func", "util.func")


@dataclass(frozen=True)
class UserFunction:
    path: Path
    mlir: str
    function: str
    arguments: tuple[Tensor, ...]
    results: tuple[Tensor, ...]
    f64: bool  # some value is f64, which IREE demotes unless it is told not to
    reduction: Reduction | None
    unrecognised: str = ""  # why there is no `reduction`

    def __str__(self) -> str:
        return f"@{self.function} in {self.path.name}"


def _text(data: bytes, path: Path) -> str:
    try:
        return decode(data, path)
    except BadInput:
        if b"\0" in data:
            raise BadInput(f"{path} is neither MLIR text nor MLIR bytecode") from None
        # iree-compile takes any bytes in a comment, such as a name in a Windows code page.
        return decode(data.decode("latin-1").encode(), path)


def _reprinted(
    toolchain: Toolchain, source: bytes, timeout: float, phase: str, *flags: str
) -> str | None:
    """The module as the toolchain under test prints it at `phase`, if it gets that far."""
    with process.scratch() as folder:
        (folder / "in.mlir").write_bytes(source)
        command = ["in.mlir", "--iree-hal-target-backends=llvm-cpu", f"--compile-to={phase}"]
        finished = process.run(
            [toolchain.compiler, *command, *flags, "-o", "out.mlir"], timeout, cwd=folder
        )
        if finished.code != 0 or not (folder / "out.mlir").is_file():
            return None
        return (folder / "out.mlir").read_text("utf-8", "replace") or None


def _declared(ir: Any, toolchain: Toolchain, source: bytes, timeout: float) -> dict[str, Any]:
    """Function types by name, for a file whose syntax only the toolchain under test can read.

    The generic form has been the same in every release, and has a function's header on one line.
    """
    generic = ("--mlir-print-op-generic", "--mlir-print-local-scope")
    found = {}
    for line in (_reprinted(toolchain, source, timeout, "input", *generic) or "").splitlines():
        header = re.search(r'function_type = (\(.*?), (?:\w+ = .*)?sym_name = "([^"$]+)"', line)
        if header and 'sym_visibility = "private"' not in line:
            try:
                found[header[2]] = ir.Type.parse(re.split(r", \w+ = ", header[1])[0])
            except ir.MLIRError:
                continue
    return found


def _syntax_error(path: Path, error: Any) -> BadInput:
    first = next(iter(error.error_diagnostics), None)
    place = re.fullmatch(r'loc\("-"(:[1-9]\d*:\d+)\)', str(first.location)) if first else None
    cause = " ".join(printable(first.message if first else str(error)).split())[:300]
    return BadInput(f"{path}{place[1] if place else ''}: not valid MLIR: {cause}")


def _public(module: Any) -> dict[str, Any]:
    found = {}
    for operation in (view.operation for view in module.body.operations):
        attributes = operation.attributes
        if operation.name in _FUNCTIONS and len(operation.regions[0].blocks):
            hidden = (
                "sym_visibility" in attributes and attributes["sym_visibility"].value != "public"
            )
            if not hidden:
                found[attributes["sym_name"].value] = operation
    return found


def _choose(path: Path, names: list[str], wanted: str | None) -> str:
    if not names:
        raise BadInput(f"{path} has no public function")
    if wanted is None and len(names) > 1:
        raise BadInput(f"{path} has several functions; pass --function: {', '.join(names)}")
    name = names[0] if wanted is None else wanted.removeprefix("@")
    if name not in names:
        raise BadInput(f"{path} has no public function {name!r}; valid: {', '.join(names)}")
    return name


def _tensors(types: Any, what: str) -> tuple[Tensor, ...]:
    tensors = []
    for index, type_ in enumerate(types):
        if (tensor := printed_type(str(type_))) is None:
            raise CannotCheck(
                f"{what} {index} is {type_}; check handles ranked tensors of f16, bf16, f32, f64 "
                "and integers of 1, 8, 16, 32 or 64 bits"
            )
        tensors.append(tensor)
    return tuple(tensors)


def _has_f64(operation: Any) -> bool:
    return any(re.search(r"f64\b", str(result.type)) for result in operation.results) or any(
        _has_f64(view.operation)
        for region in operation.regions
        for block in region.blocks
        for view in block.operations
    )


def load_program(
    given: str | Path, function: str | None, toolchain: Toolchain, timeout: float
) -> UserFunction:
    path = given if isinstance(given, Path) else Path("input.mlir")
    data = read_bytes(given) if isinstance(given, Path) else given.encode()
    text = None if data.startswith(_BYTECODE) else _text(data, path)
    source = data if text is None else text.encode()
    try:
        from iree.compiler import ir
    except ImportError as error:
        raise CannotCheck(f"check reads MLIR with iree-base-compiler: {error}") from None

    with ir.Context():
        module = refusal = None
        try:
            module = ir.Module.parse(source)
        except ir.MLIRError as error:
            refusal = _syntax_error(path, error)
        functions = _public(module) if module else {}
        types = {name: f.attributes["function_type"].value for name, f in functions.items()}
        types = types or _declared(ir, toolchain, source, timeout)
        if text is None and types:
            # A bundle needs text, and each release reads its own printing best.
            text = _reprinted(toolchain, source, timeout, "start") or (module and str(module))
        if refusal and not (types and text):
            raise refusal
        name = _choose(path, list(types), function)
        arguments = _tensors(types[name].inputs, f"{path}: @{name}: argument")
        results = _tensors(types[name].results, f"{path}: @{name}: result")
        if not results:
            raise BadInput(f"{path}: @{name} returns nothing, so there is nothing to check")
        reduction, why = None, "the installed MLIR bindings cannot look into it"
        if name in functions:
            try:
                reduction, why = recognise(functions[name]), ""
            except Unrecognised as error:
                why = str(error)
        f64 = any(tensor.dtype.name == "f64" for tensor in arguments + results) or (
            _has_f64(module.operation) if module else "xf64>" in str(text)
        )
    return UserFunction(path, str(text), name, arguments, results, f64, reduction, why)
