"""The tensors of an operator, as its templates and its feeds see them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from reducecheck.core.dtypes import DTYPES, DType, Shape, Tensor
from reducecheck.errors import BadInput
from reducecheck.generate.operators.attributes import Attributes

_WIDER = {"f16": "f32", "bf16": "f32", "f32": "f64", "i8": "i32", "i16": "i32", "i32": "i64"}
_NARROWER = {"f32": "f16", "f64": "f32", "i16": "i8", "i32": "i8", "i64": "i32"}
UNIT = "unit"  # starts the loop name of an axis that was reduced and kept


class Dynamic(int):
    """An extent that types show as `?`. Its value is the one at which the kernel is run."""

    name: str
    definition: str  # the op that computes it, unless it is an extent of an argument

    def __new__(cls, value: int, name: str, definition: str = "") -> "Dynamic":
        extent = super().__new__(cls, value)
        extent.name, extent.definition = f"%size_{name}", definition
        return extent


@dataclass(frozen=True)
class Indexed:
    """An SSA tensor, with the expression of loops by which a generic indexes each dimension."""

    name: str
    shape: Shape
    dtype: DType
    index: tuple[str, ...]
    unsigned: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def item(self) -> str:
        """The name of its element in a generic's body."""
        return f"{self.name}_in"

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def extents(self) -> list[str]:
        return ["?" if isinstance(n, Dynamic) else str(n) for n in self.shape]

    @property
    def sizes(self) -> list[str]:
        """Each extent as an operand: a number, or the SSA name of a dynamic one."""
        return [n.name if isinstance(n, Dynamic) else str(n) for n in self.shape]

    @property
    def dynamic(self) -> list[Dynamic]:
        return [n for n in self.shape if isinstance(n, Dynamic)]

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join([*self.extents, self.dtype.name])}>"

    @property
    def hlo_type(self) -> str:
        return f"tensor<{'x'.join([*self.extents, 'u' * self.unsigned + self.dtype.name])}>"

    @property
    def torch_element(self) -> str:
        sign = ("u" if self.unsigned else "s") * (self.dtype.kind == "i")
        return sign + self.dtype.name

    @property
    def torch_type(self) -> str:
        return f"!torch.vtensor<[{','.join(self.extents)}],{self.torch_element}>"

    @property
    def declared(self) -> Tensor:
        return Tensor(tuple(-1 if isinstance(n, Dynamic) else n for n in self.shape), self.dtype)

    def called(self, name: str) -> "Indexed":
        return replace(self, name=name)

    def of(self, dtype: DType | str) -> "Indexed":
        return replace(self, dtype=DTYPES[str(dtype)], unsigned=False)

    def at(self, index: Iterable[str]) -> "Indexed":
        return replace(self, index=tuple(index))

    def renamed(self, loop: str, to: str) -> "Indexed":
        return self.at(to if own == loop else own for own in self.index)

    def resized(self, sizes: Mapping[str, int]) -> "Indexed":
        pairs = zip(self.index, self.shape, strict=True)
        return replace(self, shape=tuple(sizes.get(loop, n) for loop, n in pairs))

    def grown(self, by: int) -> "Indexed":
        return replace(self, shape=tuple(n + by for n in self.shape))

    def extended(self, other: "Indexed", axis: int) -> "Indexed":
        """Append one dimension of another tensor."""
        shape, index = (*self.shape, other.shape[axis]), (*self.index, other.index[axis])
        return replace(self, shape=shape, index=index)

    def signed_like(self, other: "Indexed") -> "Indexed":
        return replace(self, unsigned=other.unsigned)

    def only(self, axes: Iterable[int]) -> "Indexed":
        kept = list(axes)
        shape, index = (tuple(self.shape[i] for i in kept), tuple(self.index[i] for i in kept))
        return replace(self, shape=shape, index=index)

    def without(self, axes: Sequence[int], keep: bool = False) -> "Indexed":
        if not keep:
            return self.only(axis for axis in range(self.rank) if axis not in axes)
        index = [f"{UNIT}{i}" if i in axes else loop for i, loop in enumerate(self.index)]
        return self.at(index).resized({index[axis]: 1 for axis in axes})

    @property
    def squeezed(self) -> "Indexed":
        return self.only(i for i, loop in enumerate(self.index) if not loop.startswith(UNIT))


def tensor(name: str, loops: Iterable[str], sizes: Mapping[str, int], dtype: DType) -> Indexed:
    index = tuple(loops)
    return Indexed(name, tuple(sizes[loop] for loop in index), dtype, index)


def loops_of(values: Iterable[Indexed]) -> list[str]:
    """List the loops that index these tensors, in the order in which they first appear."""
    text = " ".join(expression for value in values for expression in value.index)
    return list(dict.fromkeys(re.findall(r"\b(?!floordiv)[a-z]\w*", text)))


class Data(Enum):
    """What an input is filled with."""

    PATTERN = auto()  # adversarial rows
    SMALL = auto()  # small integers other than zero, which keep sums exact
    WEIGHTS = auto()  # the same, but under some patterns ordinary floats or any integers
    ONE_HOT = auto()  # one small integer in each row, or ordinary floats under `normal`
    MASK = auto()


@dataclass(frozen=True)
class Input:
    """An operand of the op. A producer may stand between it and the function's argument."""

    value: Indexed
    data: Data = Data.SMALL
    axes: Shape = ()  # those that a pattern's row runs along
    producer: str = "none"
    constant: bool = False

    @property
    def argument(self) -> Indexed:
        value = self.value
        if self.producer == "none":
            return value
        given = value.called(f"{value}_given")
        if self.producer in ("extend", "zext"):
            narrower = _NARROWER.get(value.dtype.name)
            require(narrower, f"no type is narrower than {value.dtype}")
            require(self.producer == "extend" or not value.dtype.is_float, "zext takes integers")
            return given.of(str(narrower))
        if self.producer == "dequantise":
            require(value.dtype.is_float, "dequantise makes floats")
            return given.of("i8")
        if self.producer == "transpose":
            require(value.rank > 1, "transpose needs two dimensions")
            return given.only(reversed(range(value.rank)))
        if self.producer == "slice":
            require(value.rank and value.size and not value.dynamic, "slice needs static elements")
            return given.grown(1)
        return given


@dataclass(frozen=True)
class Blueprint:
    """What a shape rule makes of some attributes. The first input gets the patterns."""

    inputs: list[Input]
    results: list[Indexed]
    extent: int  # how many elements are reduced to one
    work: int  # the iterations of the reference's largest loop nest
    facts: Mapping[str, Any] = field(default_factory=dict)  # further variables of the templates


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise BadInput(otherwise)


def accumulator(a: Attributes) -> DType:
    if a.promote and not a.element.is_float:
        require(not a.wide, "integers are promoted already")
        return DTYPES["i64"]
    require(not a.wide or a.dtype in _WIDER, f"no accumulator is wider than {a.dtype}")
    return DTYPES[_WIDER[a.dtype]] if a.wide else a.element


def signed_as(a: Attributes, value: Indexed, which: str = "first") -> Indexed:
    return replace(value, unsigned=value.dtype.kind == "i" and a.unsigned in ("all", which))


def init_inputs(a: Attributes, result: Indexed, channel: Sequence[int]) -> list[Input]:
    """Give the input, if any, that a linalg op's init is made from."""
    if a.init in ("identity", "value"):
        return []
    start = result.called("%start")
    if a.init == "broadcast":
        require(len(channel) < result.rank, "a broadcast init needs a dimension to spread along")
        return [Input(start.only(channel), constant=a.constant)]
    return [Input(start, constant=a.init == "constant")]
