"""Follows each axis of a function's arguments to the ops that reduce it or use it as an index."""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from reducecheck.core.dtypes import Shape
from reducecheck.errors import CannotCheck
from reducecheck.ir.affine import AffineMap, dims_in
from reducecheck.ir.bindings import bound_type
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Block, Operation, Value
from reducecheck.ir.types import ScalarType, shape_of
from reducecheck.oracle.interpreter.ops.attention import attention_maps
from reducecheck.oracle.interpreter.ops.flow import dispatched
from reducecheck.oracle.interpreter.ops.linalg import indexing_maps, init_count
from reducecheck.steps.base.hazard import Hazard

Axis = tuple[int, int]  # the position of an argument, and one of its axes
_ALONG_A_DIMENSION = ("linalg.softmax", "iree_linalg_ext.", "tm_tensor.")
_CALLS = ("func.call", "util.call")
_EXPONENTIAL = ("math.exp", "math.exp2", "linalg.softmax", "iree_linalg_ext.attention")
_SATURATING = ("math.exp", "math.tanh", "math.erf")
_MULTIPLYING = ("arith.mulf", "arith.muli", "arith.divf", "math.fma")
_SHIFTS = {"arith.subf": 1, "arith.subi": 1, "arith.addf": -1, "arith.addi": -1}
_DIVIDING = ("arith.div", "arith.rem", "arith.floordiv", "arith.ceildiv", "math.rsqrt")
_INDEXING = ("arith.index_cast", "arith.index_castui")
_EQUALITIES = (0, 1)  # eq and ne, among the predicates of arith.cmpi
_SCATTERING = ("iree_linalg_ext.scatter", "iree_linalg_ext.gather", "tm_tensor.scatter")


@dataclass(frozen=True)
class _Origin:
    """Where a value comes from."""

    arguments: frozenset[int] = frozenset()
    axes: tuple[frozenset[Axis], ...] = ()  # for each of its axes, those that run along it
    number: float | None = None  # if it is a scalar constant
    is_position: bool = False  # it is computed from loop indices, and from no argument

    def along(self, axes: Iterable[int]) -> frozenset[Axis]:
        return frozenset().union(*(self.axes[axis] for axis in axes if axis < len(self.axes)))


@dataclass
class Trace:
    """What a function does with its arguments. It aims the inputs, so it need not be exact."""

    # For each argument, each set of its axes that is reduced, with the ops that reduce it.
    reduced: dict[int, dict[Shape, list[Operation]]] = field(default_factory=dict)
    factors: set[tuple[int, int]] = field(default_factory=set)  # arguments that meet in a product
    zero_points: dict[int, float] = field(default_factory=dict)  # what is first taken off each
    divisors: set[int] = field(default_factory=set)
    indices: set[int] = field(default_factory=set)  # the arguments that become indices
    labels: set[int] = field(default_factory=set)  # those tested for equality with a position
    lengths: set[int] = field(default_factory=set)  # those that a position is ordered against
    # For each argument, the constants that a comparison of integers holds it against.
    compared: dict[int, list[float]] = field(default_factory=dict)
    indexed_extents: set[int] = field(default_factory=set)  # of tensors that are gathered from
    ops: set[str] = field(default_factory=set)  # the names of all that it runs
    reduces: bool = False  # some op reduces something, whether or not it comes from an argument
    exponentials: bool = False  # some op reduces values that have been through an exp

    @property
    def family(self) -> Hazard:
        return Hazard.EXP if self.ops.intersection(_EXPONENTIAL) else Hazard.ORDER

    @property
    def saturates(self) -> bool:
        """Whether it has a function that gives nearly the same for all large arguments."""
        return any(name.startswith(_SATURATING) for name in self.ops)

    @property
    def rounds(self) -> bool:
        return self.approximates or bool(self.ops & {"arith.addf", "arith.mulf", *_EXPONENTIAL})

    @property
    def approximates(self) -> bool:
        return any(name.startswith("math.") and name != "math.absf" for name in self.ops)

    def note_factors(self, one: frozenset[int], other: frozenset[int]) -> None:
        pairs = set(itertools.product(one - other, other - one))
        self.factors |= pairs | {(b, a) for a, b in pairs}

    def note_reduced(self, op: Operation, axes: frozenset[Axis]) -> None:
        for argument in sorted({argument for argument, _ in axes}):
            own = tuple(sorted(axis for position, axis in axes if position == argument))
            self.reduced.setdefault(argument, {}).setdefault(own, []).append(op)


class _Tracer:
    def __init__(self, module: Operation) -> None:
        self._module, self._functions, self._active = module, module.symbols(), set[str]()
        self.trace = Trace()

    def call(self, name: str, given: Sequence[_Origin]) -> list[_Origin]:
        callee = self._functions.get(name)
        if callee is None or name in self._active or not callee.regions[0].blocks:
            return []
        self._active.add(name)
        returned = self._run(callee, given)
        self._active.remove(name)
        return returned

    def _run(self, function: Operation, given: Sequence[_Origin]) -> list[_Origin]:
        origins = {v.name: o for v, o in zip(function.body.arguments, given, strict=False)}
        for block in function.regions[0].blocks:
            returned = self._block(block, origins)
        return returned

    def _block(self, block: Block, origins: dict[str, _Origin]) -> list[_Origin]:
        operands: list[_Origin] = []
        for op in block.operations:
            operands = [origins.get(value.name, _Origin()) for value in op.operands]
            results = self._results(op, operands, origins)
            origins.update((v.name, o) for v, o in zip(op.results, results, strict=False))
        return operands

    def _results(
        self, op: Operation, operands: list[_Origin], origins: dict[str, _Origin]
    ) -> list[_Origin]:
        if op.name in _CALLS:
            return self.call(op.get("callee").path[-1], operands)
        if op.name == "arith.constant" and isinstance(op.results[0].type, ScalarType):
            value = op.attribute("value")
            return [_Origin(number=float(array_of(value)) if value else None)]
        if op.name == "flow.dispatch":
            with contextlib.suppress(CannotCheck):
                self._run(dispatched(self._module, op), operands[op.segments[1]])
        self._note(op, operands)
        captured = self._bodies(op, operands, origins)
        arguments = frozenset().union(*(o.arguments for o in (*operands, *captured)))
        if op.name in ("tensor.dim", "hal.buffer_view.dim"):
            arguments = frozenset()
        is_position = not arguments and (
            any(own.is_position for own in operands)
            or any(own.name == "linalg.index" for own in op.walk())
        )
        each = self._axes(op, operands, captured)
        return [_Origin(arguments, axes, is_position=is_position) for axes in each]

    def _note(self, op: Operation, operands: list[_Origin]) -> None:
        self.trace.ops.add(op.name)
        if op.name in _MULTIPLYING:
            self.trace.note_factors(operands[0].arguments, operands[1].arguments)
        if op.name in _SHIFTS and len(operands[0].arguments) == 1 and operands[1].number:
            (argument,) = operands[0].arguments
            if argument not in self.trace.reduced:
                self.trace.zero_points.setdefault(argument, _SHIFTS[op.name] * operands[1].number)
        if op.name.startswith(_DIVIDING):
            self.trace.divisors |= operands[-1].arguments - self.trace.reduced.keys()
        if op.name in _INDEXING:
            self.trace.indices |= operands[0].arguments
        if op.name == "arith.cmpi":
            self._note_comparison(op, operands)
        if op.name in _SCATTERING:
            self.trace.indices |= operands[1].arguments
        if op.name in ("tensor.extract", *_SCATTERING):
            self.trace.indexed_extents.update(n for v in op.operands for n in shape_of(v.type))
        if op.name.endswith(".attention"):
            self._note_attention(op, operands)
        elif op.name.startswith(_ALONG_A_DIMENSION) and operands:
            last = len(operands[0].axes) - 1
            self._note_reduced(op, operands[0].along([op.get("dimension", max(last, 0))]))

    def _note_comparison(self, op: Operation, operands: list[_Origin]) -> None:
        trace = self.trace
        for own, other in itertools.permutations(operands):
            if other.is_position:
                kind = trace.labels if op.get("predicate") in _EQUALITIES else trace.lengths
                kind.update(own.arguments)
            elif other.number is not None:
                for argument in own.arguments:
                    trace.compared.setdefault(argument, []).append(other.number)

    def _note_reduced(self, op: Operation, axes: frozenset[Axis]) -> None:
        seen = self.trace.ops.intersection(_EXPONENTIAL) or op.name.endswith(".attention")
        self.trace.exponentials |= bool(axes and seen)
        self.trace.reduces = True
        self.trace.note_reduced(op, axes)

    def _note_attention(self, op: Operation, operands: list[_Origin]) -> None:
        maps = attention_maps(op, [len(shape_of(value.type)) for value in op.operands])
        along = _along_loops(maps, operands)
        query, _, value, *_, out = (indexing.used for indexing in maps)
        for loops in (query - out, value - out):
            self._note_reduced(op, along.along(loops))
        for one, other in itertools.combinations(operands[:4], 2):
            self.trace.note_factors(one.arguments, other.arguments)

    def _bodies(
        self, op: Operation, operands: list[_Origin], origins: dict[str, _Origin]
    ) -> list[_Origin]:
        """Trace an op's regions, and give the origins of the values that they use from outside."""
        inner = (v.name for child in op.children() for o in child.walk() for v in o.operands)
        captured = [origins[name] for name in dict.fromkeys(inner) if name in origins]
        for block in (block for region in op.regions for block in region.blocks):
            # A body's last arguments stand for the op's last operands, in linalg and scf alike.
            pairs = zip(reversed(block.arguments), reversed(operands), strict=False)
            self._block(block, origins | {value.name: origin for value, origin in pairs})
        return captured

    def _axes(
        self, op: Operation, operands: list[_Origin], captured: list[_Origin]
    ) -> list[tuple[frozenset[Axis], ...]]:
        if op.name.startswith("linalg.") and op.regions and op.results:
            maps = indexing_maps(op, [len(shape_of(value.type)) for value in op.operands])
            outs = maps[len(maps) - init_count(op) :]
            along = list(_along_loops(maps, operands).axes)
            for origin in (o for o in captured if len(o.axes) == len(along)):  # a gather
                along = [own | more for own, more in zip(along, origin.axes, strict=True)]
            every = _Origin(axes=tuple(along))
            if loops := set(range(len(along))) - outs[0].used:
                self._note_reduced(op, every.along(loops))
            return [tuple(every.along(dims_in(e)) for e in out.results) for out in outs]
        if op.name == "tensor.collapse_shape":
            return [tuple(operands[0].along(group) for group in op.get("reassociation"))]
        if op.name == "tensor.expand_shape":
            groups = enumerate(op.get("reassociation"))
            return [tuple(operands[0].along([axis]) for axis, group in groups for _ in group)]
        return [_by_position(result, operands) for result in op.results]


def _along_loops(maps: Sequence[AffineMap], operands: Sequence[_Origin]) -> _Origin:
    """Give the origin of an op's iteration space, which has one axis for each loop."""
    along: list[frozenset[Axis]] = [frozenset()] * maps[-1].dims
    for origin, indexing in zip(operands, maps, strict=False):
        for axis, expression in enumerate(indexing.results):
            for loop in dims_in(expression):
                along[loop] |= origin.along([axis])
    return _Origin(axes=tuple(along))


def _by_position(result: Value, operands: Sequence[_Origin]) -> tuple[frozenset[Axis], ...]:
    """Any other op is taken to keep its operands' axes in order, counted from the last."""
    return tuple(
        frozenset().union(*(o.axes[-back] for o in operands if back <= len(o.axes)))
        for back in range(len(shape_of(bound_type(result.type) or result.type)), 0, -1)
    )


def trace(module: Operation, function: str, ranks: Sequence[int]) -> Trace:
    tracer = _Tracer(module)
    given = [
        _Origin(frozenset([position]), tuple(frozenset([(position, axis)]) for axis in range(rank)))
        for position, rank in enumerate(ranks)
    ]
    tracer.call(function, given)
    return tracer.trace
