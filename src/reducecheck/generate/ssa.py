"""The SSA values that templates pass to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reducecheck.core.dtypes import DType


@dataclass(frozen=True)
class SsaTensor:
    """An SSA tensor. Each size is a number, or the SSA name of a dynamic extent."""

    name: str
    sizes: tuple[int | str, ...]
    dtype: DType

    def __str__(self) -> str:
        return self.name

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def type(self) -> str:
        extents = "".join("?x" if isinstance(size, str) else f"{size}x" for size in self.sizes)
        return f"tensor<{extents}{self.dtype}>"

    @property
    def dynamic_sizes(self) -> str:
        return ", ".join(size for size in self.sizes if isinstance(size, str))

    def called(self, name: str) -> "SsaTensor":
        return replace(self, name=name)

    def without(self, axes: Sequence[int]) -> "SsaTensor":
        return replace(self, sizes=tuple(s for i, s in enumerate(self.sizes) if i not in axes))


@dataclass(frozen=True)
class Operand:
    """How a generic gets at the elements of `value`: it reads `source` and runs `body` on `%a`."""

    value: SsaTensor
    source: SsaTensor
    order: list[int]
    body: str = ""

    @property
    def element(self) -> str:
        return "%v" if self.body else "%a"
