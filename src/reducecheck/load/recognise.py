"""Whether a function is exactly one reduction that the oracle knows.

A wrong oracle would blame the compiler for a correct result, so whatever is not understood here
makes the function unrecognised. The operations and values are those of MLIR's Python bindings.
"""

from dataclasses import dataclass
from typing import Any

from reducecheck.core.dtypes import DType, Shape, Tensor
from reducecheck.core.program import Config
from reducecheck.errors import BadInput
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.ops import FASTMATH, OPS
from reducecheck.generate.parameters import MAX_RANK, canonical
from reducecheck.load.types import printed_type

_REDUCTIONS = ("linalg.softmax", "linalg.generic", "linalg.reduce")
_SCAFFOLDING = ("arith.constant", "tensor.dim", "tensor.empty", "linalg.fill")
_RETURNS = ("func.return", "util.return")
_FOLDS = {
    f"arith.{name}": (op, name)
    for op, spec in OPS.items()
    for name, variant in spec.variants.items()
    if spec.template == "fold" and variant.combiners == (name,)
}
# Stand-ins for dynamic extents. Neither is a multiple of any vector width.
_REDUCED, _KEPT = 37, 3


class Unrecognised(Exception):
    """The message completes "the oracle does not know this function: ..."."""


@dataclass(frozen=True)
class Reduction:
    op: str
    variant: str
    operand: Tensor  # some extents may be dynamic
    axes: Shape
    init: str = "identity"

    def kernel(self, config: Config, shape: Shape | None = None) -> Kernel:
        """Our kernel that computes the same, at `shape` or else at every extent that it admits."""
        declared = self.operand.shape
        nominal = tuple(
            n if n >= 0 else _REDUCED if axis == self.axes[-1] else _KEPT
            for axis, n in enumerate(declared)
        )
        kernel = Kernel(
            self.op, self.variant, self.operand.dtype.name, shape or nominal, self.axes,
            dynamic=-1 in declared, many_extents=shape is None and declared[self.axes[-1]] < 0,
            init=self.init, target=config.target, flags=config.flags,
        )  # fmt: skip
        try:
            return canonical(kernel)
        except BadInput as error:
            raise Unrecognised(str(error)) from None


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unrecognised(otherwise)


def _maker(value: Any, name: str) -> Any:
    """The operation called `name` that made `value`, or None."""
    operation = getattr(value.owner, "operation", None)  # a block owns its arguments
    return operation if operation is not None and operation.name == name else None


def _names(operation: Any) -> list[str]:
    return [operation.attributes[index].name for index in range(len(operation.attributes))]


def _require_empty(value: Any, argument: Any, operand: Tensor, axes: list[int]) -> None:
    """`value` must be a tensor.empty with the extents that `argument` has along `axes`."""
    empty = _maker(value, "tensor.empty")
    _require(empty is not None, "its destination is not a tensor.empty")
    dynamic = [axis for axis in axes if operand.shape[axis] < 0]
    _require(len(empty.operands) == len(dynamic), "its destination has other extents")
    for size, axis in zip(empty.operands, dynamic, strict=True):
        dim = _maker(size, "tensor.dim")
        index = _maker(dim.operands[1], "arith.constant") if dim is not None else None
        _require(
            index is not None
            and dim.operands[0] == argument
            and index.attributes["value"].value == axis,
            "its destination does not take its extents from the argument",
        )


def _init(value: Any, argument: Any, operand: Tensor, axes: list[int]) -> str:
    """The bits of the one constant that `value` is filled with."""
    if (fill := _maker(value, "linalg.fill")) is not None:
        _require_empty(fill.operands[1], argument, operand, axes)
        value = fill.operands[0]
    constant = _maker(value, "arith.constant")
    _require(constant is not None, "its init is not a constant")
    scalar = constant.attributes["value"]
    if fill is None:
        _require(getattr(scalar, "is_splat", False), "its init is not one constant")
        scalar = scalar.get_splat_value()
    _require(str(scalar.type) == operand.dtype.name, "its init has another type")
    return f"0x{_bits(scalar, operand.dtype):X}"


def _bits(scalar: Any, dtype: DType) -> int:
    if dtype.is_float and str(scalar).startswith("0x"):  # a Python float would quiet a NaN
        return int(str(scalar).split()[0], 16)
    if dtype.is_float:
        return int(dtype.cast(scalar.value).view(dtype.unsigned))
    return int(scalar.value) % (2 if dtype.kind == "b" else 1 << dtype.width)


def _generic_axes(generic: Any, rank: int) -> Shape:
    from iree.compiler import ir

    kinds = [str(kind) for kind in generic.attributes["iterator_types"]]
    axes = tuple(axis for axis, kind in enumerate(kinds) if "reduction" in kind)
    _require(axes, "its linalg.generic reduces nothing")
    kept = [ir.AffineDimExpr.get(axis) for axis in range(rank) if axis not in axes]
    plain = [ir.AffineMap.get_identity(rank), ir.AffineMap.get(rank, 0, kept)]
    maps = [attribute.value for attribute in generic.attributes["indexing_maps"]]
    _require(maps == plain, "its indexing maps are not those of a plain reduction")
    return axes


def _combiner(reduction: Any) -> tuple[str, str, list[str]]:
    """Our op, the base of its variant, and the fastmath flags."""
    block = reduction.regions[0].blocks[0]
    body = [view.operation for view in block.operations]
    _require(len(body) == 2, "the reduction's body is not a single combiner")
    combiner, end = body
    _require(combiner.name in _FOLDS, f"{combiner.name} is not a combiner that it knows")
    arguments, operands = list(block.arguments), list(combiner.operands)
    _require(
        operands in (arguments, arguments[::-1]) and list(end.operands) == list(combiner.results),
        "the reduction's body does not combine the element with the accumulator",
    )
    flags: set[str] = set()
    for name in _names(combiner):
        text = str(combiner.attributes[name])
        own = {flag.strip() for flag in text.partition("<")[2].rstrip(">").split(",")} - {"none"}
        known = own <= set(FASTMATH) if name == "fastmath" else name == "overflowFlags" and not own
        _require(known, f"its combiner has {name} = {text}")
        flags |= own
    return *_FOLDS[combiner.name], [flag for flag in FASTMATH if flag in flags]


def recognise(function: Any) -> Reduction:
    blocks = list(function.regions[0].blocks)
    _require(len(blocks) == 1, "it has branches")
    *body, end = (view.operation for view in blocks[0].operations)
    work = [operation for operation in body if operation.name not in _SCAFFOLDING]
    for operation in work:
        _require(operation.name in _REDUCTIONS, f"it has a {operation.name}")
    _require(len(work) == 1, f"it has {len(work)} linalg ops that compute, not one")
    _require(len(blocks[0].arguments) == 1, "it does not take exactly one argument")
    reduction, argument = work[0], blocks[0].arguments[0]
    _require(
        len(reduction.operands) == 2 and reduction.operands[0] == argument,
        f"the argument is not the only input of its {reduction.name}",
    )
    _require(
        end.name in _RETURNS and [*end.operands] == [*reduction.results] and len(end.operands) == 1,
        f"it does not return just the result of its {reduction.name}",
    )
    operand, destination = printed_type(str(argument.type)), reduction.operands[1]
    if operand is None or not 1 <= len(operand.shape) <= MAX_RANK:
        raise Unrecognised(f"its argument is not a tensor of rank 1 to {MAX_RANK}")
    every, result = list(range(len(operand.shape))), printed_type(str(end.operands[0].type))

    if reduction.name == "linalg.softmax":
        _require(result == operand, "its result has another type than its argument")
        fill = _maker(destination, "linalg.fill")  # softmax overwrites whatever is there
        destination = destination if fill is None else fill.operands[1]
        if destination != argument and _maker(destination, "arith.constant") is None:
            _require_empty(destination, argument, operand, every)
        return Reduction("softmax", "linalg", operand, (reduction.attributes["dimension"].value,))

    named = reduction.name == "linalg.reduce"
    axes = (
        tuple(reduction.attributes["dimensions"]) if named else _generic_axes(reduction, len(every))
    )
    _require(axes, "its linalg.reduce reduces nothing")
    op, base, fastmath = _combiner(reduction)
    kept = [axis for axis in every if axis not in axes]
    wanted = Tensor(tuple(operand.shape[axis] for axis in kept), operand.dtype)
    _require(result == wanted, f"its result is not a {wanted}")
    variant = "+".join([base, *["reduce"] * named, *fastmath])
    return Reduction(op, variant, operand, axes, _init(destination, argument, operand, kept))
