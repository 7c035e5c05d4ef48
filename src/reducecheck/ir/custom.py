"""Reads and prints MLIR's custom syntax, which only MLIR itself knows, with the installed IREE."""

import re
from functools import cache
from typing import Any

import numpy as np

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir import scan
from reducecheck.ir.model import Operation
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read

_SMALL = 20_000  # characters
_LARGE = 2**22
_NOT_BRACKETS = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"|//.*|->|[<>]=|[^][(){}<>"/-]++')
BYTECODE = b"ML\xefR"


def _bindings() -> Any:
    try:
        from iree.compiler import ir  # slow to import, and generic text does not need it
    except ImportError as error:
        raise CannotCheck(f"MLIR is read with iree-base-compiler: {error}") from None
    return ir


def _context() -> Any:
    context = _bindings().Context()
    context.enable_multithreading(False)
    return context


# Making a context costs ten times as much as reading a kernel. It never frees a constant, so a
# model gets one of its own.
_shared_context = cache(_context)


def _refuse_deep_nesting(source: str | bytes) -> None:
    """MLIR's parser recurses without a limit, and would take Python down with it."""
    data = source.encode() if isinstance(source, str) else source
    if not data.startswith(BYTECODE):
        marks = np.frombuffer(_NOT_BRACKETS.sub(b"", data), np.uint8)
        steps = np.where(np.isin(marks, list(b"([{<")), 1, -1) * np.isin(marks, list(b"()[]{}<>"))
        if steps.cumsum().max(initial=0) > scan.MAX_NESTING:
            raise scan.too_deep()


def _reprinted(source: str | bytes, name: str, **options: bool) -> str:
    _refuse_deep_nesting(source)
    ir = _bindings()
    with _shared_context() if len(source) < _SMALL else _context():
        try:
            module = ir.Module.parse(source)
        except ir.MLIRError as error:
            first = next(iter(error.error_diagnostics), None)
            place = re.search(r":[1-9]\d*:\d+", str(first.location)) if first else None
            cause = " ".join((first.message if first else str(error)).split())[:300]
            raise BadInput(f"{name}{place[0] if place else ''}: not valid MLIR: {cause}") from None
        return str(module.operation.get_asm(**options))


def parse(source: str | bytes, name: str = "<mlir>", locations: bool = True) -> Operation:
    """Read and verify any text or bytecode that the installed IREE reads.

    `name` stands for the source in errors, and in the locations that the source does not give.
    """
    blobs = ""
    if isinstance(source, str) and len(source) > _LARGE and source[-99:].rstrip().endswith("#-}"):
        # A model is nearly all weights. The reader takes their blobs as they are written.
        end = source.rfind("\n{-#")
        source, blobs = (source[:end], source[end:]) if end > 0 else (source, "")
    text = _reprinted(source, name, print_generic_op_form=True, enable_debug_info=locations)
    text = text.replace('loc("-":', f"loc({scan.quoted(name)}:") if locations else text
    return read(text + blobs)


def pretty(module: Operation) -> str:
    """Verify a module, and print it in the installed IREE's custom syntax."""
    return _reprinted(printed(module), "<mlir>")
