"""Reads and prints MLIR's custom syntax, which only MLIR itself knows, with the installed IREE."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir import scan
from reducecheck.ir.edit.build import with_ops
from reducecheck.ir.model import Operation, module_of
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read

_SMALL = 20_000  # characters
_LARGE = 2**22
_NOT_BRACKETS = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"|//.*|->|[<>]=|[^][(){}<>"/-]++')
_WRAPPER = re.compile(r"^module \{\n(.*)^\}\s*\Z", re.S | re.M)
_UNKNOWN = "kept_generic."  # MLIR prints the ops of a dialect that it does not know generically
BYTECODE = b"ML\xefR"


def _bindings() -> Any:
    try:
        from iree.compiler import ir  # slow to import, and generic text does not need it
    except ImportError as error:
        raise CannotCheck(f"MLIR is read with iree-base-compiler: {error}") from None
    return ir


def _context(any_dialect: bool = False) -> Any:
    context = _bindings().Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = any_dialect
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


def _reprinted(source: str | bytes, name: str, any_dialect: bool = False, **options: bool) -> str:
    _refuse_deep_nesting(source)
    ir = _bindings()
    with (_shared_context if len(source) < _SMALL else _context)(any_dialect):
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


def generalised(source: str) -> Operation:
    """Read a text with each named op of linalg as a generic, which states its loops."""
    from iree.compiler.passmanager import PassManager

    with _shared_context(False):
        module = _bindings().Module.parse(source)
        PassManager.parse("builtin.module(linalg-generalize-named-ops)").run(module.operation)
        return read(module.operation.get_asm(print_generic_op_form=True))


def pretty(module: Operation) -> str:
    """Verify a module, and print it in the installed IREE's custom syntax."""
    return _reprinted(printed(module), "<mlir>")


def _unwrapped(text: str) -> str:
    text = _WRAPPER.sub(lambda found: textwrap.dedent(found[1]), text)
    return re.sub(r" +$", "", text, flags=re.M)


def readable(module: Operation, alias_prefix: str = "") -> str:
    """Print a module as `pretty` does, laid out as people write it.

    Texts with different prefixes for their aliases can be joined into one module.
    """
    generic_head = r"^( *)(.* linalg\.generic \{.*\}) (?=ins\(|outs\()"
    text = re.sub(generic_head, r"\1\2\n\1    ", _unwrapped(pretty(module)), flags=re.M)
    return re.sub(r"#(map\d*)\b", rf"#{alias_prefix}\1", text)


def partly_custom(op: Operation, is_custom: Callable[[Operation], bool]) -> str:
    """Print the chosen ops in custom syntax, and the others in generic form without verifying."""

    def hidden(inner: Operation) -> list[Operation]:
        return [inner if is_custom(inner) else replace(inner, name=_UNKNOWN + inner.name)]

    generic = printed(with_ops(module_of([op]), hidden))
    text = _reprinted(generic, "<mlir>", any_dialect=True, use_local_scope=True)
    return _unwrapped(text).replace(f'"{_UNKNOWN}', '"').rstrip()
