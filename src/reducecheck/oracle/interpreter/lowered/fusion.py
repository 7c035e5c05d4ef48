"""Fuses products with the sums behind them, as a back end may.

A formula that is right only while each product is rounded is wrong, and the pass that wrote it is
to blame. Without this, the fault would first show in LLVM's instruction selection.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, as_f64
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.terms import forced
from reducecheck.oracle.interpreter.values import Bounded

_F32 = DTYPES["f32"]  # f64 holds a product of two such numbers exactly
_PRODUCTS = ("arith.mulf", "llvm.fmul")
_SIGNS = {"arith.addf": 1, "llvm.fadd": 1, "arith.subf": -1, "llvm.fsub": -1}


@dataclass
class Fusion:
    # For each SSA name, the last product that it held, and that product before it was rounded.
    _products: dict[str, tuple[Bounded, Array]] = field(default_factory=dict)

    def _unrounded(self, name: str, value: Any) -> Array:
        rounded, exact = self._products.get(name, (None, None))
        return exact if value is rounded and exact is not None else as_f64(forced(value).best)

    def applied(self, op: Operation, operands: Sequence[Any], results: Any) -> Any:
        """Note the result of a product, or give that of a sum again from unrounded products."""
        if (op.name not in _PRODUCTS and op.name not in _SIGNS) or results[0].dtype != _F32:
            return results
        if op.name in _PRODUCTS:
            left, right = (as_f64(forced(own).best) for own in operands)
            self._products[op.results[0].name] = results[0], left * right
            return results
        left, right = map(self._unrounded, (own.name for own in op.operands), operands)
        return [Bounded(_F32, np.asarray(left + _SIGNS[op.name] * right, _F32.numpy))]
