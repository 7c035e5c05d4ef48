"""Reads TOSA's reductions back into steps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.meanings import reading as read
from reducecheck.meanings.reading import Reading
from reducecheck.meanings.source import SourceOp, given


def _nan(op: SourceOp) -> str:
    return "ignore" if "IGNORE" in op.text("nan_mode") else "propagate"


def _reduce(op: SourceOp) -> Reading:
    return read.along(op, op.operands[0], [op.get("axis")], nan=_nan(op))


def _centred(op: SourceOp, position: int, point: int) -> Array:
    """Subtract the zero point of integers, and widen them as the accumulator does."""
    values: Array = op.operands[position]
    given(len(op.operands) > point, "it is of a TOSA before 1.0")
    if values.dtype.kind != "i":
        return values
    return np.asarray(op.widened(values) - op.widened(op.operands[point]).item())


def _pad(op: SourceOp) -> str:
    return read.padding(op.get("pad")[::2], op.get("pad")[1::2])


def _widens(op: SourceOp, x: Array) -> bool:
    return x.itemsize < 4 and op.text("acc_type") in ("f32", "i32")


def _pool(op: SourceOp) -> Reading:
    x = op.operands[0]
    given(not any(np.any(point) for point in op.operands[1:]), "it has zero points")
    return read.windowed(
        op, x, layout="nsc", window=op.get("kernel"), stride=op.get("stride"), pad=_pad(op),
        nan=_nan(op), wide=_widens(op, x),
    )  # fmt: skip


def _conv(op: SourceOp) -> Reading:
    """The operands are laid out with their channels first, and the result is laid out again."""
    x, w = np.moveaxis(_centred(op, 0, 3), -1, 1), _centred(op, 1, 4)
    groups, extra, pad = 1, None, "0"
    if op.callee == "depthwise_conv2d":
        groups, w = x.shape[1], np.moveaxis(w.reshape(*w.shape[:2], -1, 1), 2, 0)
    w, filters = np.moveaxis(w, -1, 1), len(w)
    if op.callee == "transpose_conv2d":
        out = np.negative(op.get("out_pad"))
        w, extra, pad = w.swapaxes(0, 1), (), read.padding(out[::2], out[1::2])
    found = read.convolution(
        op, x, w, np.broadcast_to(op.operands[2], filters), groups, extra, wide=_widens(op, x),
        stride=op.get("stride"), dilation=op.get("dilation", (1,)), unchecked=True,
        pad=pad if extra is not None else _pad(op),
    )  # fmt: skip
    return replace(found, order=(0, *range(2, x.ndim), 1))


def _matmul(op: SourceOp) -> Reading:
    x, w = (op.widened(_centred(op, at, at + 2)) for at in (0, 1))
    return read.product(op, x, w.swapaxes(-1, -2) if op.callee == "matmul_t" else w, unchecked=True)


_BY_NAMES: dict[str, Callable[[SourceOp], Reading]] = {
    "reduce_max reduce_min reduce_sum reduce_product reduce_all reduce_any argmax argmin": _reduce,
    "max_pool2d avg_pool2d": _pool,
    "conv2d conv3d depthwise_conv2d transpose_conv2d": _conv,
    "matmul matmul_t": _matmul,
}
READERS = {f"tosa.{name}": own for names, own in _BY_NAMES.items() for name in names.split()}
UNREAD = ["tosa.fft2d", "tosa.rfft2d"]  # docs/coverage.md says why they have no step
