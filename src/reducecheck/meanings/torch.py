"""Reads PyTorch's reductions back into steps. Operands come in the order of each op's schema."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.meanings import reading as read
from reducecheck.meanings.reading import Reading
from reducecheck.meanings.source import SourceOp, given

_MODES = ("none", "mean", "sum")
_COMBINERS = {"amax": "max", "amin": "min", "mean": "sum", "add": "sum", "multiply": "prod"}
_ACCUMULATING = ("sum", "prod", "mean", "cum", "softmax", "log_softmax", "linalg", "trace")


def _dims(given: int | Sequence[int] | None) -> Sequence[int] | None:
    """None and an empty list both mean every axis."""
    return [given] if isinstance(given, int) else given or None


def _first(op: SourceOp) -> Array:
    """Give the first operand, in the type that the op's `dtype` or its promotion asks for."""
    x: Array = op.operands[0]
    return op.widened(x) if op.callee.startswith(_ACCUMULATING) else x


def _whole(op: SourceOp) -> Reading:
    return read.along(op, _first(op), None, promote=False)


def _with_dims(op: SourceOp) -> Reading:
    keep = op.operand(2) is True and op.callee not in ("_softmax", "_log_softmax")
    return read.along(op, _first(op), _dims(op.operands[1]), keep=keep, promote=False)


def _arg(op: SourceOp) -> Reading:
    x, dim, keep = op.operands
    if dim is not None:
        return read.along(op, x, [dim], keep=keep)
    return replace(read.along(op, x.reshape(-1), [0]), shape=(1,) * x.ndim * keep)


def _variance(op: SourceOp) -> Reading:
    x, *rest = op.operands
    dims, correction, keep = rest if len(rest) == 3 else (None, rest[0], False)
    correction = 1 if correction is None else correction
    given(correction == int(correction), "its correction is no whole number")
    return read.along(op, x, _dims(dims), keep=keep, correction=int(correction))


def _norm(op: SourceOp) -> Reading:
    order = 2 if op.operands[1] is None else op.operands[1]
    given(op.callee != "linalg_norm" or len(op.operands[2] or ()) == 1, "it is a norm of matrices")
    dims, keep = _dims(op.operand(2)), bool(op.operand(3))
    return read.along(op, _first(op), dims, keep=keep, order=repr(float(order)))


def _others(x: Array, dim: int) -> list[int]:
    return [axis for axis in range(x.ndim) if axis != dim % x.ndim]


def _renorm(op: SourceOp) -> Reading:
    x, order, dim, limit = op.operands
    return read.along(op, x, _others(x, dim), order=repr(float(order)), limit=limit)


def _weight_norm(op: SourceOp) -> Reading:
    x, scale, dim = op.operands
    return read.along(op, x, _others(x, dim), scale)


def _cosine(op: SourceOp) -> Reading:
    (x, w), (dim, floor) = np.broadcast_arrays(*op.operands[:2]), op.operands[2:]
    lengths = (np.linalg.norm(own.astype(float), axis=dim).min() for own in (x, w))
    given(min(lengths) > 2 * floor, "a row is shorter than its eps")
    return read.along(op, x, [dim], w)


def _sort(op: SourceOp) -> Reading:
    x, dim, descending = op.operands
    return read.along(op, x, [dim], smallest=not descending)


def _topk(op: SourceOp) -> Reading:
    x, k, dim, largest, in_order = op.operands
    given(k and in_order, "it gives nothing, or in any order")
    return read.along(op, x, [dim], k=k, smallest=not largest)


def _kthvalue(op: SourceOp) -> Reading:
    x, k, dim, keep = op.operands
    given(keep, "it drops its axis")
    return read.along(op, x, [dim], k=k)


def _layer_norm(op: SourceOp) -> Reading:
    x, shape, scale, *rest = op.operands
    bias, epsilon = (None, rest[0]) if op.callee == "rms_norm" else rest[:2]
    given(epsilon is not None, "its eps depends on its type")
    return read.normalisation(op, x, range(x.ndim - len(shape), x.ndim), scale, bias, epsilon)


def _group_norm(op: SourceOp) -> Reading:
    x, *rest = op.operands
    places = (0, 1, 2, 3) if op.callee == "group_norm" else (5, 0, 1, 6)
    groups, scale, bias, epsilon = (rest[at] for at in places)
    given(groups > 1 or op.callee == "group_norm", "it has the statistics of one group")
    return read.normalisation(op, x, range(1, x.ndim), scale, bias, epsilon, groups=groups)


def _channel_norm(op: SourceOp) -> Reading:
    x, scale, bias, *_, epsilon, _ = op.operands
    axes = [0] * (op.callee == "batch_norm") + list(range(2, x.ndim))
    return read.normalisation(op, x, axes, scale, bias, epsilon)


def _slides(stride: Sequence[int], pad: Any, dilation: Sequence[int]) -> dict[str, Any]:
    pad = pad if isinstance(pad, str) else read.padding(pad, pad)
    return {"stride": stride, "pad": pad, "dilation": dilation}


def _any_rank(op: SourceOp) -> str:
    """Give the callee of the form, which stands for every number of spatial dimensions."""
    count = next(digit for digit in op.callee if digit.isdigit())
    given(op.operands[0].ndim == int(count) + 2, "it has no batch")
    return op.callee.replace(f"{count}d", "Nd").removesuffix(".input")


def _max_pool(op: SourceOp) -> Reading:
    x, window, stride, pad, dilation, ceil = op.operands
    slides = _slides(stride or window, pad, dilation)
    return read.windowed(op, x, callee=_any_rank(op), window=window, ceil=ceil, **slides)


def _avg_pool(op: SourceOp) -> Reading:
    x, window, stride, pad, ceil, countpad = op.operands[:6]
    return read.windowed(
        op, x, callee=_any_rank(op), window=window, ceil=ceil, countpad=countpad,
        divisor=op.operand(6) or 0, **_slides(stride or window, pad, [1]),
    )  # fmt: skip


def _adaptive(op: SourceOp) -> Reading:
    callee = _any_rank(op).removeprefix("_")
    return read.windowed(op, op.operands[0], callee=callee, window=op.operands[1])


def _conv(op: SourceOp) -> Reading:
    x, w, bias, stride, pad, *rest = op.operands
    callee = "convolution"
    if "transpose" in op.callee:
        extra, groups, dilation = rest
    elif "convolution" in op.callee:
        dilation, transposed, extra, groups = rest[:4]
        extra = extra if transposed else None
    else:
        (dilation, groups), extra, callee = rest, None, _any_rank(op)
    given(x.ndim == w.ndim, "it has no batch")
    slides = _slides(stride, pad, dilation)
    return read.convolution(op, x, w, bias, groups, extra, callee=callee, **slides)


def _matmul(op: SourceOp) -> Reading:
    x, w = map(op.widened, op.operands)
    return read.product(op, x, w, callee="matmul")


def _linear(op: SourceOp) -> Reading:
    x, w, bias = op.operands
    return read.product(op, x, w.T, bias)


def _bilinear(op: SourceOp) -> Reading:
    x, other, w, bias = op.operands
    rows = [own.reshape(-1, own.shape[-1]) for own in (x, other)]
    shape = (len(rows[0]), *w.shape[1:], len(w))
    step = read.step_for(op, x, shape=shape, bias=bias is not None)
    return Reading(step, [*rows, w, *[bias] * (bias is not None)], (*x.shape[:-1], len(w)))


def _addmm(op: SourceOp) -> Reading:
    bias, x, w, beta, alpha = op.operands
    if op.callee == "addbmm":
        x, w = np.concatenate(list(x), axis=1), np.concatenate(list(w))
    return read.product(op, x, w, bias, alpha, beta)


def _attention(op: SourceOp) -> Reading:
    query, key, value, mask, dropout, causal, scale = op.operands[:7]
    given(not dropout, "it drops elements at random")
    return read.attention(op, query, key, value, mask, causal, scale)


def _cross_entropy(op: SourceOp) -> Reading:
    x, target, weight, mode, ignored = op.operands[:5]
    total = op.callee == "nll_loss_forward" and _MODES[mode] != "none"
    return read.cross_entropy(
        op, x, target, weight, ignored, mode=_MODES[mode], statistics=total,
        smoothing=repr(float(op.operand(5) or 0)),
    )  # fmt: skip


def _loss(op: SourceOp) -> Reading:
    (x, target), mode = np.broadcast_arrays(*op.operands[:2]), op.operands[2]
    given(mode, "it reduces nothing")
    return read.along(op, x, None, target, mode=_MODES[mode])


def _logistic(op: SourceOp) -> Reading:
    x, target, weight, positive_weight, mode = op.operands
    given(mode and positive_weight is None, "it reduces nothing, or weighs its positives")
    scale = weight if weight is None else np.broadcast_to(weight, x.shape)
    return read.along(op, x, None, target, scale, mode=_MODES[mode], weighted=weight is not None)


def _bags(op: SourceOp) -> Reading:
    table, index, offsets, _, mode, _, weights, closed, padding = op.operands
    given(index.ndim == 1 and ((index >= 0) & (index < len(table))).all(), "its indices are odd")
    if skip := padding is not None and padding >= 0:
        # In the step, the padding is row 1.
        order = np.arange(len(table))
        order[[1, padding]] = padding, 1
        table, index = table[order], order[index]
    return read.along(
        op, table, [0], index.astype(np.int64), offsets.astype(np.int64), weights, skip=skip,
        picks=len(index), bags=len(offsets) - closed, closed=closed, average=mode == 1,
        combiner="max" if mode == 2 else "sum", weighted=weights is not None,
    )  # fmt: skip


def _upsampling_gradient(op: SourceOp) -> Reading:
    x, _, size, *scales = op.operands
    given(not any(scales), "it has scales of its own")
    return read.windowed(op, x, window=size[2:])


def _scatter(op: SourceOp) -> Reading:
    start, dim, index, x = op.operands[:4]
    how = op.operand(4) or "sum"
    return read.scatter(
        op, start, index, x[tuple(map(slice, index.shape))], dim, average=how == "mean",
        combiner=_COMBINERS.get(how, how),
        base="unless-hit" if op.operand(5) is False else "tensor",
    )  # fmt: skip


def _index_put(op: SourceOp) -> Reading:
    start, indices, x, _ = op.operands
    *whole, index = indices
    given(all(own is None for own in whole) and np.ndim(index) == 1, "it has several indices")
    return read.scatter(op, start, index, x, len(whole), outside="wrap")


def _ranks(name: str) -> str:
    return " ".join(name.replace("N", str(count)) for count in (1, 2, 3))


_BY_NAMES: dict[str, Callable[[SourceOp], Reading]] = {
    "max min all any sum prod mean trace": _whole,
    "amax amin aminmax max.dim min.dim all.dim any.dim any.dims logsumexp": _with_dims,
    "sum.dim_IntList prod.dim_int mean.dim frobenius_norm.dim": _with_dims,
    "count_nonzero count_nonzero.dim_IntList cumsum cumprod logcumsumexp": _with_dims,
    "softmax.int log_softmax.int _softmax _log_softmax _safe_softmax": _with_dims,
    "argmax argmin": _arg,
    "var var.dim var.correction std std.dim std.correction": _variance,
    "var_mean var_mean.dim var_mean.correction": _variance,
    "linalg_vector_norm linalg_norm norm.Scalar norm.ScalarOpt_dim": _norm,
    "renorm": _renorm,
    "_weight_norm_interface": _weight_norm,
    "cosine_similarity": _cosine,
    "sort argsort": _sort,
    "topk": _topk,
    "kthvalue": _kthvalue,
    "layer_norm native_layer_norm rms_norm": _layer_norm,
    "group_norm native_group_norm": _group_norm,
    "instance_norm batch_norm": _channel_norm,
    _ranks("max_poolNd max_poolNd_with_indices"): _max_pool,
    _ranks("avg_poolNd"): _avg_pool,
    _ranks("adaptive_max_poolNd adaptive_avg_poolNd _adaptive_avg_poolNd"): _adaptive,
    _ranks("convNd convNd.padding conv_transposeNd conv_transposeNd.input"): _conv,
    "convolution _convolution": _conv,
    "matmul mm bmm mv dot _int_mm": _matmul,
    "linear": _linear,
    "bilinear": _bilinear,
    "addmm baddbmm addbmm": _addmm,
    "einsum": lambda op: read.einsum(op, *op.operands[:2]),
    "scaled_dot_product_attention": _attention,
    "cross_entropy_loss nll_loss_forward": _cross_entropy,
    "mse_loss l1_loss": _loss,
    "binary_cross_entropy_with_logits": _logistic,
    "_embedding_bag embedding_bag.padding_idx": _bags,
    "upsample_nearest2d_backward": _upsampling_gradient,
    "_softmax_backward_data _log_softmax_backward_data": lambda op: read.along(
        op, op.operands[0], [op.operands[2]], op.operands[1]
    ),
    "scatter_add scatter.reduce scatter_reduce.two": _scatter,
    "index_put": _index_put,
}
READERS = {f"torch.aten.{name}": own for names, own in _BY_NAMES.items() for name in names.split()}
# Reductions that have no reader. Sweeps cover some of them: see docs/coverage.md.
UNREAD = [
    f"torch.aten.{name}"
    for name in (
        "_trilinear", "binary_cross_entropy", "bincount", "col2im", "conv_tbc",
        "convolution_backward", "cosine_embedding_loss", "embedding_dense_backward", "fft_fft",
        "fft_rfft", "kl_div", "linalg_det", "max_pool2d_with_indices_backward",
        "max_pool3d_with_indices_backward", "native_batch_norm", "nll_loss2d_forward",
        "poisson_nll_loss", "stft",
    )
]  # fmt: skip
