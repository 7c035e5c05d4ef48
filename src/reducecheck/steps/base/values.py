"""The tensors that steps pass to each other, as shape rules and templates see them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from reducecheck.core.dtypes import DTYPES, DType, Shape, Tensor

UNIT = "unit"  # starts the loop name of an axis that was reduced and kept
Size = int | str  # a number, or the SSA name of a dynamic extent


class Dynamic(int):
    """An extent that types show as `?`. Its value is the one at which the program is run."""

    name: str
    definition: str  # the op that computes it from another extent, if any

    def __new__(cls, value: int, name: str, definition: str = "") -> "Dynamic":
        extent = super().__new__(cls, value)
        extent.name, extent.definition = name, definition
        return extent

    def __reduce__(self) -> tuple[Any, ...]:
        return Dynamic, (int(self), self.name, self.definition)


@dataclass(frozen=True)
class Value:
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
    def sizes(self) -> list[Size]:
        return [n.name if isinstance(n, Dynamic) else n for n in self.shape]

    @property
    def dynamic(self) -> list[Dynamic]:
        return [n for n in self.shape if isinstance(n, Dynamic)]

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join([*self.extents, self.dtype.name])}>"

    @property
    def element(self) -> str:
        """The element type, with a `u` in front if it is unsigned."""
        return "u" * self.unsigned + self.dtype.name

    @property
    def hlo_type(self) -> str:
        return f"tensor<{'x'.join([*self.extents, self.element])}>"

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

    @property
    def actual(self) -> Tensor:
        """The type at the extents with which it is run."""
        return Tensor(tuple(map(int, self.shape)), self.dtype)

    def called(self, name: str) -> "Value":
        return Value(name, self.shape, self.dtype, self.index, self.unsigned)

    def of(self, dtype: DType | str) -> "Value":
        return Value(self.name, self.shape, DTYPES[str(dtype)], self.index)

    def at(self, index: Iterable[str]) -> "Value":
        return Value(self.name, self.shape, self.dtype, tuple(index), self.unsigned)

    def renamed(self, loop: str, to: str) -> "Value":
        return self.at(to if own == loop else own for own in self.index)

    def resized(self, sizes: Mapping[str, int]) -> "Value":
        pairs = zip(self.index, self.shape, strict=True)
        return replace(self, shape=tuple(sizes.get(loop, n) for loop, n in pairs))

    def reshaped(self, shape: Iterable[int]) -> "Value":
        return plain(self.name, shape, self.dtype).signed_like(self)

    def grown(self, by: int) -> "Value":
        return replace(self, shape=tuple(n + by for n in self.shape))

    def extended(self, other: "Value", axis: int) -> "Value":
        """Append one dimension of another tensor."""
        shape, index = (*self.shape, other.shape[axis]), (*self.index, other.index[axis])
        return Value(self.name, shape, self.dtype, index, self.unsigned)

    def signed_like(self, other: "Value") -> "Value":
        return Value(self.name, self.shape, self.dtype, self.index, other.unsigned)

    def only(self, axes: Iterable[int]) -> "Value":
        kept = list(axes)
        shape, index = (tuple(self.shape[i] for i in kept), tuple(self.index[i] for i in kept))
        return Value(self.name, shape, self.dtype, index, self.unsigned)

    def loops_in(self, other: "Value") -> list[Size]:
        """For each axis, give the axis of `other` that has its loop, or "0" if none has."""
        return [other.index.index(loop) if loop in other.index else "0" for loop in self.index]

    def without(self, axes: Sequence[int], keep: bool = False) -> "Value":
        if not keep:
            return self.only(axis for axis in range(self.rank) if axis not in axes)
        index = [f"{UNIT}{i}" if i in axes else loop for i, loop in enumerate(self.index)]
        return self.at(index).resized({index[axis]: 1 for axis in axes})

    @property
    def spread(self) -> "Value":
        """Itself, as a generic reads it along the axes that were reduced and kept."""
        return self.at("0" if loop.startswith(UNIT) else loop for loop in self.index)

    @property
    def squeezed(self) -> "Value":
        return self.only(i for i, loop in enumerate(self.index) if not loop.startswith(UNIT))


def plain(name: str, shape: Iterable[int], dtype: DType) -> Value:
    """Make a tensor whose axes are indexed by the loops d0, d1 and so on."""
    extents = tuple(shape)
    return Value(name, extents, dtype, tuple(f"d{axis}" for axis in range(len(extents))))


def tensor(name: str, loops: Iterable[str], sizes: Mapping[str, int], dtype: DType) -> Value:
    index = tuple(loops)
    return Value(name, tuple(sizes[loop] for loop in index), dtype, index)


def loops_of(values: Iterable[Value]) -> list[str]:
    """List the loops that index these tensors, in the order in which they first appear."""
    text = " ".join(expression for value in values for expression in value.index)
    return list(dict.fromkeys(re.findall(r"\b(?!floordiv|mod\b)[a-z]\w*", text)))
