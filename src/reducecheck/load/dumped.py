"""Reads the dispatch sources and benchmarks that IREE can dump while it compiles."""

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.custom import readable
from reducecheck.ir.model import Operation, Value, module_of, public_functions
from reducecheck.ir.printer import printed_bare
from reducecheck.ir.types import ShapedType
from reducecheck.ir.unbind import unbound


def is_dumped(module: Operation) -> bool:
    """Tell whether a module holds executables, and no function but those that benchmark them."""
    others = (
        function
        for function in public_functions(module).values()
        if "iree.benchmark" not in function.get("iree.reflection", {})
    )
    return any(op.name == "hal.executable" for op in module.children()) and not any(others)


def _as_argument(scalar: Value) -> tuple[list[Operation], list[Value]]:
    holder = Value(f"%in.{scalar.name[1:]}", ShapedType((), scalar.type))
    return [Operation("tensor.extract", (holder,), (scalar,))], [holder]


def as_functions(module: Operation) -> Operation:
    """Make a module with one plain function for each dispatch, under the name of the dispatch."""
    variants = (op for op in module.walk() if op.name == "hal.executable.variant")
    inner = (op for variant in variants for op in variant.children() if op.name == "builtin.module")
    found = {name: op for own in inner for name, op in public_functions(own).items()}
    if not found:
        raise CannotCheck(
            "the dispatch has been compiled already: pass its source or its benchmark"
        )
    return module_of(unbound(op, name, _as_argument).function for name, op in found.items())


def text_of(module: Operation) -> str:
    try:
        return readable(module)
    except BadInput:  # the installed IREE need not know the ops of the release that dumped it
        return printed_bare(module)
