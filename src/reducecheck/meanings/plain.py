"""Plain references for ops that are no reduction: onnx.reference for ONNX, and numpy for torch.

They are trusted only where no specification leaves room: for ops that move elements or round
correctly on any operands, and for approximated functions on moderate ones.
"""

import importlib.util
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, as_f64, dtype_of
from reducecheck.meanings.source import SourceOp, Unread, given, signless

_NO_REFERENCE = "it has no reference"
_MODERATE = 16  # no formula for a common function overflows on operands this small, in f32

_EXACT_IN_ONNX = frozenset(
    """Abs Add And Cast Ceil Concat ConstantOfShape DequantizeLinear Div Equal Expand Flatten Floor
    Gather GatherElements Greater GreaterOrEqual Identity Less LessOrEqual Mul Neg Not Or Pad Range
    Reshape Shape Size Slice Split Sqrt Squeeze Sub Tile Transpose Trilu Unsqueeze Where Xor
    ScatterElements ScatterND""".split()  # noqa: SIM905
)
_FINITE_IN_ONNX = frozenset("BatchNormalization Clip Erf Max Min Pow Relu Sigmoid Tanh".split())  # noqa: SIM905
_MODERATE_IN_ONNX = frozenset("Cos Exp Gelu LeakyRelu Log Reciprocal Sin Softplus".split())  # noqa: SIM905


def _flatten(x: Array, first: int, last: int) -> Array:
    return x.reshape(*x.shape[:first], -1, *x.shape[last % x.ndim + 1 :])


def _expand(x: Array, sizes: Sequence[int], *_: object) -> Array:
    own = (1,) * (len(sizes) - x.ndim) + x.shape
    return np.broadcast_to(x, [old if n < 0 else n for old, n in zip(own, sizes, strict=True)])


def _sliced(x: Array, dim: int, *ends: int | None) -> Array:
    return np.moveaxis(np.moveaxis(x, dim, 0)[slice(*ends)], 0, dim)


def _padded(x: Array, pads: Sequence[int], value: float) -> Array:
    pairs = [*[(0, 0)] * x.ndim, *reversed(list(zip(pads[::2], pads[1::2], strict=True)))]
    return np.pad(x, pairs[-x.ndim :], constant_values=value)


def _cast(x: Array, *_: object) -> Array:
    return x  # every result is converted to its declared type


# Torch's ops, by name without the overload. These only move elements.
_MOVES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["view", "_unsafe_view", "reshape"], np.reshape),
    **dict.fromkeys(["expand", "broadcast_to"], _expand),
    **dict.fromkeys(["clone", "contiguous", "to", "_to_copy"], _cast),
    "flatten": _flatten,
    "unflatten": lambda x, dim, sizes: x.reshape(
        *x.shape[:dim], *sizes, *x.shape[dim % x.ndim + 1 :]
    ),
    "permute": np.transpose,
    "transpose": np.swapaxes,
    "t": np.transpose,
    "unsqueeze": np.expand_dims,
    "squeeze": lambda x, *dim: x if dim and x.shape[dim[0]] != 1 else x.squeeze(*dim),
    "slice": _sliced,
    "select": lambda x, dim, at: x.take(at, dim),
    "cat": np.concatenate,
    "flip": np.flip,
    "where": np.where,
    "masked_fill": lambda x, mask, value: np.where(mask, value, x),
    "constant_pad_nd": _padded,
}
# These compute, on floats in f64. They are judged on finite operands.
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": lambda x, y, alpha: x + alpha * y,
    "sub": lambda x, y, alpha: x - alpha * y,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "reciprocal": np.reciprocal,
    "pow": np.power,
    "relu": lambda x: np.maximum(x, 0),
    "maximum": np.maximum,
    "minimum": np.minimum,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf, otypes=[float]),
}
_WITHOUT_MODE = re.compile(r"(\w+)(?:\.(?!dtype$|\w+_mode$)\w+)?|(to)\.dtype")


def is_elementwise(op: SourceOp) -> bool:
    """Whether an op that can reduce does not do so here, as a batch norm in inference."""
    return bool(
        (op.name == "onnx.BatchNormalization" and not op.get("training_mode"))
        or (op.name.startswith("onnx.Scatter") and op.get("reduction", "none") == "none")
        or (op.name.endswith(("aten.batch_norm", "aten.instance_norm")) and not op.operands[5])
        or (op.name == "torch.aten.index_put" and not op.operands[3])
        or (op.name == "stablehlo.scatter" and len(op.operation.body.operations) == 1)
    )


def _floats(values: Sequence[Any]) -> list[Array]:
    arrays = (own for own in values if isinstance(own, np.ndarray))
    return [as_f64(own) for own in arrays if dtype_of(signless(own)).is_float]


def _require_within(limit: float, values: Sequence[Any]) -> None:
    given(all((np.abs(own) < limit).all() for own in _floats(values)), "its values are extreme")


def _require_safe_cast(op: SourceOp) -> None:
    if op.result.dtype.kind == "i":
        floats = _floats(op.operands[:1])
        given(all(((own >= 0) & (own < 127)).all() for own in floats), "the cast may overflow")


def _by_onnx(op: SourceOp) -> list[Array]:
    callee = op.callee
    given(callee in _EXACT_IN_ONNX | _FINITE_IN_ONNX | _MODERATE_IN_ONNX, _NO_REFERENCE)
    given(importlib.util.find_spec("onnx"), "its reference needs the onnx package")
    from onnx import helper, numpy_helper
    from onnx.reference import ReferenceEvaluator

    if callee == "Cast":
        _require_safe_cast(op)
    elif callee == "Div" and not op.result.dtype.is_float:
        given(min(own.min(initial=1) for own in op.operands) > 0, "integers of any sign divide")
    elif callee.startswith("Scatter"):
        given(np.unique(op.operands[1]).size == op.operands[1].size, "its indices may repeat")
    attributes = {}
    for key, own in op.operation.attributes.items():
        name, value = key.removeprefix("torch.onnx."), own.value
        if own.text.startswith("dense"):
            value = numpy_helper.from_array(np.array(op.get(name), op.result.dtype.numpy))
        attributes[name] = list(value) if isinstance(value, tuple) else value
    feeds = {f"x{at}": own for at, own in enumerate(op.operands) if own is not None}
    inputs = [f"x{at}" if own is not None else "" for at, own in enumerate(op.operands)]
    outputs = [f"y{at}" for at in range(len(op.results))]
    node = helper.make_node(callee, inputs, outputs, **attributes)
    declared = ([helper.make_empty_tensor_value_info(n) for n in side] for side in (feeds, outputs))
    graph = helper.make_graph([node], "op", *declared)
    results = list(
        map(np.asarray, ReferenceEvaluator(graph, opsets={"": op.opset}).run(None, feeds))
    )
    if callee not in _EXACT_IN_ONNX:
        _require_within(_MODERATE if callee in _MODERATE_IN_ONNX else math.inf, op.operands)
        _require_within(math.inf, results)
    return results


def _by_numpy(op: SourceOp) -> list[Array]:
    found = _WITHOUT_MODE.fullmatch(op.callee)
    name = (found[1] or found[2]) if found else ""
    if name in _MOVES:
        _require_safe_cast(op)
        return [op.widened(np.asarray(_MOVES[name](*op.operands)))]
    given(name in _ARITHMETIC and op.result.dtype.is_float, _NO_REFERENCE)
    # Torch brings every operand to the type of the result first, and a number to at least f32.
    wide = [as_f64(op.widened(a)) if isinstance(a, np.ndarray) else a for a in op.operands]
    results = [op.widened(np.asarray(_ARITHMETIC[name](*wide)))]
    _require_within(math.inf, [*wide, *results])
    return results


def results_of(op: SourceOp) -> list[Array]:
    given(op.frontend in ("onnx", "torch"), _NO_REFERENCE)
    try:
        with np.errstate(all="ignore"):
            return _by_onnx(op) if op.frontend == "onnx" else _by_numpy(op)
    except Unread:
        raise
    except Exception as error:  # onnx.reference raises every kind of error for what it lacks
        raise Unread(f"its reference fails: {str(error)[:80]}") from None
