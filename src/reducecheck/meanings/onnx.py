"""Reads ONNX's reductions back into steps. Defaults are those of the operator specification."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.meanings import reading as read
from reducecheck.meanings.reading import Reading
from reducecheck.meanings.source import SourceOp, given
from reducecheck.steps.quantised import Quantise

_AUTOMATIC = {"VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}
_COMBINERS = {"add": "sum", "mul": "prod", "max": "max", "min": "min"}
_QUANTISING = 8  # the roundings of three scales, in whatever order they are applied


def _reduce(op: SourceOp) -> Reading:
    listed = op.get("axes", ()) if op.operand(1) is None else op.operand(1).reshape(-1).tolist()
    given(listed or not op.get("noop_with_empty_axes"), "it reduces no axis")
    return read.along(op, op.operands[0], listed or None, keep=bool(op.get("keepdims", 1)))


def _arg(op: SourceOp) -> Reading:
    keep, last = bool(op.get("keepdims", 1)), bool(op.get("select_last_index"))
    return read.along(op, op.operands[0], [op.get("axis", 0)], keep=keep, last=last)


def _softmax(op: SourceOp) -> Reading:
    """Before opset 13, it runs over every axis from the one that is given."""
    x = op.operands[0]
    if op.opset >= 13:
        return read.along(op, x, [op.get("axis", -1)])
    rows = x.reshape(int(np.prod(x.shape[: op.get("axis", 1)])), -1)
    return replace(read.along(op, rows, [1]), shape=x.shape)


def _scan(op: SourceOp) -> Reading:
    flags = {name: bool(op.get(name)) for name in ("exclusive", "reverse")}
    return read.along(op, op.operands[0], [op.operands[1].item()], **flags)


def _topk(op: SourceOp) -> Reading:
    k = op.get("k") or op.operands[1].item()
    given(k and op.get("sorted", 1), "it gives nothing, or in any order")
    smallest = not op.get("largest", 1)
    return read.along(op, op.operands[0], [op.get("axis", -1)], k=k, smallest=smallest)


def _order(op: SourceOp) -> dict[str, str]:
    return {"order": str(op.get("p", 2))} if "Lp" in op.callee else {}


def _global_pool(op: SourceOp) -> Reading:
    return read.along(op, op.operands[0], range(2, op.operands[0].ndim), **_order(op))


def _slides(op: SourceOp) -> dict[str, Any]:
    count = op.operands[0].ndim - 2
    pads = op.get("pads", (0,) * 2 * count)
    return {
        "stride": op.get("strides", (1,)),
        "dilation": op.get("dilations", (1,)),
        "pad": _AUTOMATIC.get(op.get("auto_pad")) or read.padding(pads[:count], pads[count:]),
    }


def _pool(op: SourceOp) -> Reading:
    indices = "columns" if op.get("storage_order") else "tensor"
    return read.windowed(
        op, op.operands[0], window=op.get("kernel_shape"), ceil=bool(op.get("ceil_mode")),
        countpad=bool(op.get("count_include_pad")), indices=indices if op.results[1:] else "no",
        **_slides(op), **_order(op),
    )  # fmt: skip


def _conv(op: SourceOp) -> Reading:
    extra = op.get("output_padding", ()) if op.callee == "ConvTranspose" else None
    given(op.get("output_shape") is None, "its padding follows from `output_shape`")
    x, w = op.operands[:2]
    return read.convolution(op, x, w, op.operand(2), op.get("group", 1), extra, **_slides(op))


def _centred(stored: Array, point: Array | None, axis: int) -> Array:
    """Subtract the zero point, of which there may be one for each index along `axis`."""
    return stored.astype(np.int32) - (0 if point is None else _on_axis(point, stored, axis))


def _on_axis(values: Array, like: Array, axis: int) -> Array:
    if values.ndim != 1 or values.size == 1:
        return values
    return values.reshape(-1, *[1] * (like.ndim - 1 - axis % like.ndim))


def _conv_integer(op: SourceOp) -> Reading:
    x, w = _centred(op.operands[0], op.operand(2), 0), _centred(op.operands[1], op.operand(3), 0)
    return read.convolution(op, x, w, None, op.get("group", 1), wide=False, **_slides(op))


def _matmul_integer(op: SourceOp) -> Reading:
    x, w = _centred(op.operands[0], op.operand(2), -2), _centred(op.operands[1], op.operand(3), -1)
    return read.product(op, x, w)


def _quantised_linear(op: SourceOp) -> Reading:
    """Read QLinearConv or QLinearMatMul as the float op on what its operands stand for."""
    is_conv, (step, point) = op.callee == "QLinearConv", op.operands[6:8]
    given(step.size == 1 and step.dtype == np.float32, "its result has no single f32 scale")

    def real(at: int, axis: int) -> Array:
        stored, scale, zero = op.operands[at : at + 3]
        return (_centred(stored, zero, axis) * _on_axis(scale, stored, axis)).astype(np.float32)

    if is_conv:
        bias = op.operand(8)
        bias = bias if bias is None else (bias * op.operands[1] * op.operands[4]).astype(np.float32)
        found = read.convolution(
            op, real(0, 0), real(3, 0), bias, op.get("group", 1), callee="Conv",
            roundings=_QUANTISING, **_slides(op),
        )  # fmt: skip
    else:
        found = read.product(op, real(0, -2), real(3, -1), callee="MatMul", roundings=_QUANTISING)
    return replace(found, then=Quantise(step.item(), point.item(), point.dtype == np.uint8))


def _gemm(op: SourceOp) -> Reading:
    pairs = zip(op.operands, "AB", strict=False)
    x, w = (own.swapaxes(-1, -2) if op.get(f"trans{name}") else own for own, name in pairs)
    return read.product(op, x, w, op.operand(2), op.get("alpha", 1), op.get("beta", 1))


def _normalisation(op: SourceOp) -> Reading:
    x, own = op.operands[0], dict[str, Any]()
    axes = list(range(op.get("axis", -1) % x.ndim, x.ndim))
    if op.callee == "InstanceNormalization":
        axes = list(range(2, x.ndim))
    elif op.callee == "GroupNormalization":
        given(op.opset >= 21, "before opset 21, it has a scale for each group")
        axes, own = list(range(1, x.ndim)), {"groups": op.get("num_groups")}
    elif op.callee == "BatchNormalization":
        axes = [0, *range(2, x.ndim)]
    elif op.callee == "LayerNormalization":
        own = {"statistics": any(op.results[1:]) and x.dtype == np.float32}
    epsilon = op.get("epsilon", 1e-5)
    return read.normalisation(op, x, axes, op.operand(1), op.operand(2), epsilon, **own)


def _response(op: SourceOp) -> Reading:
    numbers = {"alpha": op.get("alpha", 1e-4), "beta": op.get("beta", 0.75)}
    return read.along(
        op, op.operands[0], [1], size=op.get("size"), offset=op.get("bias", 1.0), **numbers
    )


def _loss(op: SourceOp) -> Reading:
    (x, target), mode = op.operands[:2], op.get("reduction", "mean")
    ignored, second = op.get("ignore_index"), any(op.results[1:])
    return read.cross_entropy(op, x, target, op.operand(2), ignored, mode=mode, statistics=second)


def _scatter(op: SourceOp) -> Reading:
    (start, index, x), combiner = op.operands, _COMBINERS[op.get("reduction")]
    if op.callee == "ScatterND":
        given(index.shape[-1] == 1, "an index has several parts")
        index, x = index.reshape(-1), x.reshape(-1, *start.shape[1:])
    return read.scatter(op, start, index, x, op.get("axis", 0), combiner=combiner, outside="wrap")


def _columns(op: SourceOp) -> Reading:
    x, image, block = op.operands
    pads, count = op.get("pads", (0,) * 2 * len(image)), len(image)
    step = read.step_for(
        op, x, shape=(len(x), x.shape[1] // int(block.prod()), *image.tolist()),
        window=tuple(block.tolist()), stride=op.get("strides", (1,)),
        dilation=op.get("dilations", (1,)), pad=read.padding(pads[:count], pads[count:]),
    )  # fmt: skip
    return Reading(step, [x])


def _attention(op: SourceOp) -> Reading:
    plain = {"torch.onnx.scale", "torch.onnx.is_causal"} >= op.operation.attributes.keys()
    given(plain and len(op.operands) < 5, "it has a cache, a cap or a window")
    (query, key, value), mask = op.operands[:3], op.operand(3)
    given(mask is None or mask.shape[-1] == key.shape[-2], "its mask is short")
    return read.attention(op, query, key, value, mask, bool(op.get("is_causal")), op.get("scale"))


_BY_NAMES: dict[str, Callable[[SourceOp], Reading]] = {
    "ReduceMax ReduceMin ReduceSum ReduceProd ReduceMean ReduceSumSquare": _reduce,
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp": _reduce,
    "ArgMax ArgMin": _arg,
    "Softmax LogSoftmax Hardmax": _softmax,
    "CumSum CumProd": _scan,
    "LogCumSumExp": lambda op: read.along(op, op.operands[0], [op.get("axis", 0)]),
    "TopK": _topk,
    "GlobalMaxPool GlobalAveragePool GlobalLpPool": _global_pool,
    "MaxPool AveragePool LpPool": _pool,
    "Conv ConvTranspose": _conv,
    "ConvInteger": _conv_integer,
    "MatMul": lambda op: read.product(op, *op.operands),
    "MatMulInteger": _matmul_integer,
    "QLinearConv QLinearMatMul": _quantised_linear,
    "Gemm": _gemm,
    "Einsum": lambda op: read.einsum(op, op.get("equation"), op.operands),
    "LayerNormalization RMSNormalization SimplifiedLayerNormalization": _normalisation,
    "InstanceNormalization GroupNormalization BatchNormalization": _normalisation,
    "MeanVarianceNormalization": lambda op: read.along(
        op, op.operands[0], op.get("axes", (0, 2, 3))
    ),
    "LpNormalization": lambda op: read.along(
        op, op.operands[0], [op.get("axis", -1)], **_order(op)
    ),
    "LRN": _response,
    "DynamicQuantizeLinear": lambda op: read.along(op, op.operands[0], None),
    "SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss": _loss,
    "ScatterElements ScatterND": _scatter,
    "Col2Im": _columns,
    "Attention": _attention,
}
READERS = {f"onnx.{name}": own for names, own in _BY_NAMES.items() for name in names.split()}
# Reductions that have no step. docs/coverage.md says why.
UNREAD = [
    f"onnx.{name}"
    for name in (
        "CausalConvWithState", "DFT", "DeformConv", "Det", "GRU", "GroupedMatMul", "LSTM",
        "LinearAttention", "MaxRoiPool", "RNN", "RoiAlign", "STFT",
    )
]  # fmt: skip
