"""Producers whose indexing map is no permutation: it has a floordiv, a mod or an offset.

Each works along the innermost reduced axis, with a number that divides no tile.
"""

from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.steps.base import Draw, Dynamic, Move, Site, Value, require


@dataclass(frozen=True)
class Indexed(Move):
    template = "indexed"
    spelt_in = ()
    operator: str  # of affine expressions
    number: int

    def places(self, site: Site) -> Array:
        """Say for each position of the result which position of the source it reads."""
        at, n = np.arange(site.result.shape[site.axis]), self.number
        return {"floordiv": at // n, "mod": at % n, "+": at + n}[self.operator]

    def sources(self, site: Site) -> list[Value]:
        result, axis = site.result, site.axis
        require(0 <= axis < result.rank and result.size, "it needs elements")
        require(not isinstance(result.shape[axis], Dynamic), f"axis {axis} must be static")
        return [result.resized({result.index[axis]: int(self.places(site).max()) + 1})]

    def read(self, site: Site, source: Value) -> Value:
        """Give the source with the map through which this producer's generic reads it."""
        loop = source.index[site.axis]
        return source.renamed(loop, f"{loop} {self.operator} {self.number}")

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        (source,) = self.sources(site)
        x = np.full((len(y), *source.shape), source.dtype.cast(111))  # it shows if it is read
        np.moveaxis(x, site.axis + 1, 0)[self.places(site)] = np.moveaxis(y, site.axis + 1, 0)
        return [x]


PRODUCERS = {
    "floordiv": Indexed("floordiv", 3),
    "mod": Indexed("mod", 5),
    "offset": Indexed("+", 2),
}
