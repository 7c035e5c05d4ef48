"""Entry points that each call one dispatch of a model, so that probes can set its inputs.

They are added to the observed copy, so they run the very code that the model's own calls run.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from reducecheck.core.dtypes import DTYPES
from reducecheck.errors import CannotCheck
from reducecheck.ir.edit.build import INDEX, function_of, with_body, with_values
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.printer import printed
from reducecheck.ir.types import ScalarType, ShapedType, shape_of
from reducecheck.oracle.interpreter.ops.flow import dispatched
from reducecheck.triage.locate.sites import CallSite, is_tensor

_MOVING = ("linalg.yield", "linalg.index", "tensor.", "arith.constant", "arith.index_cast")
_I32 = ScalarType("i32")


@dataclass(frozen=True)
class Crossing:
    """A value that the runtime hands to an entry point, or takes from it."""

    value: Value
    dims: tuple[Value, ...] = ()  # its dynamic extents

    @property
    def handed(self) -> ShapedType:
        """A tensor crosses without its encoding, and a scalar as a tensor of rank 0."""
        type_ = self.value.type
        if isinstance(type_, ShapedType):
            return replace(type_, extras=())
        assert isinstance(type_, ScalarType)
        return ShapedType((), _I32 if type_ == INDEX else type_)


@dataclass(frozen=True)
class Entry:
    """One dispatch, with the last of the arithmetic that makes its scalar operands.

    The compiler reads ranges and divisors off that arithmetic, so without it the dispatch would be
    compiled to other code.
    """

    name: str
    ops: tuple[Operation, ...]  # the dispatch is the last
    tensors: tuple[Crossing, ...]
    scalars: tuple[Crossing, ...]  # those that the arithmetic starts from
    results: tuple[Crossing, ...]

    @property
    def is_simple(self) -> bool:
        """Whether every release can compile it, because no tensor has an encoding."""
        return all(own.handed == own.value.type for own in (*self.tensors, *self.results))

    @property
    def body(self) -> str:
        return "".join(map(printed, self.ops))

    def for_oracle(self, flow: Operation, site: CallSite) -> Operation:
        """Make a module of the dispatch's executable and the entry point, on plain tensors."""
        arguments, ops = [own.value for own in self.tensors], []
        for own in self.scalars:
            arguments.append(Value(f"{own.value.name}.held", own.handed))
            number = Value(f"{own.value.name}.number", own.handed.element)
            is_index = own.value.type == INDEX
            ops.append(
                Operation("tensor.extract", (arguments[-1],), (number if is_index else own.value,))
            )
            ops += [Operation("arith.index_castui", (number,), (own.value,))] * is_index
        function = function_of(self.name, arguments, [*ops, *self.ops], self.ops[-1].results)
        return with_body(flow, [flow.symbols()[site.entry.path[0]], function])


def _crossings(values: Iterable[Value], dims: Sequence[Value]) -> dict[Value, Crossing]:
    """Share out the dynamic extents, which an op lists for all its operands or results together."""
    rest = iter(dims)
    return {
        value: Crossing(value, tuple(next(rest) for n in shape_of(value.type) if n < 0))
        for value in filter(is_tensor, values)
    }


def _entry_for(site: CallSite) -> Entry:
    """Name the values by their order, so that equal entries have equal text."""
    names: dict[str, str] = {}

    def renamed(value: Value) -> Value:
        return Value(names.setdefault(value.name, f"%v{len(names)}"), value.type)

    ops = tuple(with_values(op, renamed) for op in (*site.arithmetic, site.op))
    _, arguments, argument_dims, result_dims = (ops[-1].operands[s] for s in ops[-1].segments)
    tensors = _crossings(arguments, argument_dims)
    return Entry(
        "", ops, tuple(tensors.values()), tuple(Crossing(renamed(value)) for value in site.scalars),
        tuple(_crossings(ops[-1].results, result_dims).values()),
    )  # fmt: skip


def _computes(flow: Operation, site: CallSite) -> bool:
    """A dispatch that only moves elements has one right answer on any input."""
    try:
        function = dispatched(flow, site.op)
    except CannotCheck:
        return False
    inner = (own for op in function.children() for child in op.children() for own in child.walk())
    is_softmax = any(op.name == "linalg.softmax" for op in function.children())
    return is_softmax or any(not op.name.startswith(_MOVING) for op in inner)


def entries_of(flow: Operation, sites: Sequence[CallSite]) -> dict[CallSite, Entry | None]:
    """Give an entry for each site that computes, or None if its inputs cannot be set."""
    distinct: dict[str, Entry] = {}
    found: dict[CallSite, Entry | None] = {site: None for site in sites if _computes(flow, site)}
    for site in found:
        entry = _entry_for(site)
        crossings = (*entry.tensors, *entry.scalars, *entry.results)
        if all(str(own.handed.element) in DTYPES for own in crossings):
            named = replace(entry, name=f"dispatch_alone_{len(distinct)}")
            found[site] = distinct.setdefault(entry.body, named)
    return found
