"""The families of operators. Each has a shape rule, and a linalg template of the same name."""

from collections.abc import Callable

from reducecheck.generate.operators import products, rows, windows
from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.tensors import Blueprint

SHAPE_RULES: dict[str, Callable[[Attributes], Blueprint]] = {
    "fold": rows.fold,
    "moment": rows.moment,
    "logsumexp": rows.moment,
    "arg": rows.arg,
    "softmax": rows.softmax,
    "normalise": rows.normalise,
    "scan": rows.scan,
    "topk": rows.topk,
    "pool": windows.pool,
    "adaptive": windows.adaptive,
    "conv": windows.conv,
    "matmul": products.matmul,
    "attention": products.attention,
}
WINDOWED = ("pool", "adaptive", "conv")

# How each op combines elements, unless its form says otherwise.
COMBINERS = {
    "max": "max", "min": "min", "minmax": "min", "argmax": "max", "argmin": "min", "sum": "sum",
    "prod": "prod", "and": "and", "or": "or", "xor": "xor", "softmax": "sum",
    "log_softmax": "sum", "logsumexp": "sum", "mean": "sum", "variance": "sum", "norm": "sum",
    "layernorm": "sum", "rmsnorm": "sum", "maxpool": "max", "avgpool": "sum", "conv": "sum",
    "matmul": "sum", "cumsum": "sum", "cumprod": "prod", "cummax": "max", "logcumsumexp": "sum",
    "topk": "max", "attention": "sum",
}  # fmt: skip
