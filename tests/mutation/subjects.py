"""The programs that are mutated: kernels for `sweep`, and users' programs for `check`."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import reducecheck
from mutation import faults, kinds, programs
from mutation.plant import Fault

# For `host`, each finding would be compiled once more, to find a common CPU that shows it.
TARGET = "x86-64-v3" if platform.machine() == "x86_64" else "host"


@dataclass(frozen=True)
class Subject:
    name: str
    run: Callable[..., reducecheck.Report]  # takes the options of the toolchain
    faults: tuple[Fault, ...]


def _subject(name, run, element, terms, kind, static=True):
    return Subject(name, run, tuple(kind(kinds.Faults(name, element, terms, static)).all))


def _kernel(op, variant, dtype, shape, terms, kind, dynamic=False, **axes):
    run = partial(
        reducecheck.sweep, "smoke", op=op, variant=variant, dtype=dtype, shape=shape,
        dynamic=dynamic, init="identity", target=TARGET, jobs=1, shrink=False, **axes,
    )  # fmt: skip
    words = ["sweep/" + op, variant, dtype, shape, *["dyn"] * dynamic, *axes.values()]
    return _subject(".".join(words), run, dtype, terms, kind, not dynamic)


def _check(program, arguments, options, target=TARGET, schedule=None, **tools):
    mlir, inputs = program(*arguments, **options)
    return reducecheck.check(mlir, inputs, target=target, shrink=False, **tools)


def _program(program, element, terms, kind, /, **options):
    words = ["check/" + program.__name__, element, str(terms)]
    words += [name if own is True else str(own).split()[-1] for name, own in options.items()]
    run = partial(_check, program, (element, terms), options)
    return _subject(".".join(words), run, element, terms, kind, "dynamic" not in options)


def _and(kind, rewrite, **options):
    return lambda f: kind(f).add(rewrite, **options)


_max, _min, _maxsi = (partial(kinds.extreme, combiner=c) for c in ("maximumf", "minimumf", "maxsi"))
_logarithms = partial(kinds.exponentials, logarithm=True)
_variance = partial(kinds.squares, centred=True)
_layer_norm = partial(kinds.squares, centred=True, root="rsqrt")
_rms_norm, _l2_norm = (partial(kinds.squares, root=root) for root in ("rsqrt", "sqrt"))
_count = partial(kinds.hidden_terms, combiner="addi", also=faults.double)
_factors = partial(kinds.hidden_terms, combiner="mulf", also=faults.double)
_search = partial(kinds.hidden_terms, combiner="ori", also=faults.drop)
_winner = partial(kinds.hidden_terms, combiner="maximumf", also=faults.negate)
_unsigned = {"rewrite": faults.swap, "old": "extsi", "new": "extui"}

SWEEP = (
    _kernel("sum", "addf", "f32", "3x16384", 16384, kinds.total),
    _kernel("sum", "addf", "f16", "4x4097", 4097, kinds.total),
    _kernel("sum", "addf", "bf16", "768x5:0", 768, kinds.total),
    _kernel("sum", "addf", "f32", "5x1000", 1000, kinds.total, dynamic=True),
    _kernel("sum", "addf", "f32", "5x300", 300, kinds.total_of_halves, producer="widen"),
    _kernel(
        "sum", "addf", "f16", "5x130", 130, _and(kinds.total, faults.skip, step="absf"),
        producer="abs",
    ),
    _kernel("sum", "addi", "i32", "4x8193", 8193, kinds.total),
    _kernel("prod", "mulf", "f32", "4x1000", 1000, kinds.product),
    _kernel("prod", "mulf", "bf16", "5x70", 70, kinds.product),
    _kernel("prod", "muli", "i32", "5x257", 257, kinds.product),
    _kernel("max", "maximumf", "f32", "3x16384", 16384, _max),
    _kernel("min", "minimumf", "bf16", "5x1178", 1178, _min),
    _kernel("max", "maxsi", "i8", "5x4097", 4097, _maxsi),
    _kernel("argmax", "first", "f32", "5x1000", 1000, kinds.argmax),
    _kernel("argmax", "i32", "f16", "4x4097", 4097, partial(kinds.argmax, orders_ties=False)),
    _kernel("mean", "generic", "bf16", "4x1024", 1024, kinds.total),
    _kernel("variance", "centred", "f32", "3x4096", 4096, _variance),
    _kernel("variance", "centred", "f16", "4x768", 768, _variance),
    _kernel("softmax", "linalg", "f32", "3x16384", 16384, kinds.exponentials),
    _kernel("softmax", "maximumf", "f16", "4x1000", 1000, kinds.exponentials),
    _kernel("log_softmax", "maximumf", "bf16", "4x512", 512, _logarithms),
    _kernel("logsumexp", "maximumf", "f32", "4x4097", 4097, _logarithms),
    _kernel("norm", "generic", "f16", "4x2048", 2048, _l2_norm),
    _kernel("layernorm", "generic", "f16", "4x768", 768, _layer_norm),
    _kernel("rmsnorm", "generic", "bf16", "3x4096", 4096, _rms_norm),
    _kernel("matmul", "matmul", "f32", "3x16384x4", 16384, kinds.contraction),
    _kernel("matmul", "matmul", "f16", "5x768x7", 768, kinds.contraction),
    _kernel("matmul", "generic", "bf16", "4x1024x6", 1024, kinds.contraction),
    _kernel("matmul", "bytes", "i8", "5x300x7", 300, _and(kinds.contraction, **_unsigned)),
    # Windows have a batch of 2, for the reason that programs.py gives.
    _kernel("conv", "conv_2d_nhwc_hwcf", "f16", "2x32x7x8", 288, kinds.contraction),
    _kernel("maxpool", "pooling_nhwc_max", "f32", "2x8x9x11", 4, _max),
    _kernel("avgpool", "pooling_nhwc_sum", "bf16", "2x8x9x11", 4, kinds.total),
    _kernel("cumsum", "scan", "f16", "3x300", 300, kinds.scan),
    _kernel("cumsum", "scan", "i32", "3x130", 130, kinds.scan),
    _kernel("topk", "topk", "f32", "3x256", 256, kinds.topk),
    _kernel("crossentropy", "generic", "f32", "9x37", 37, kinds.cross_entropy),
    _kernel("loss", "generic", "f16", "2048", 2048, partial(kinds.to_a_scalar, steps=".*addf")),
    _kernel("scatter", "scatter", "f16", "600x3:0", 600, kinds.scatter),
    _kernel("scatter", "generic", "f32", "1000x3:0", 1000, kinds.total),
    _kernel("poolgrad", "generic", "f32", "2x3x7x8", 12, kinds.gradient_of_max),
    _kernel("poolgrad", "col2im", "f32", "2x3x19", 36, kinds.total),
    _kernel("matmul", "quantized_matmul", "i8", "5x300x7", 300, kinds.total),
    _kernel("attention", "attention", "f16", "2x4x130x8", 130, kinds.fused_attention),
    _kernel("attention", "generic", "f32", "2x4x300x24", 300, partial(kinds.attention, depth=24)),
)  # fmt: skip

CHECK = (
    _program(programs.fold, "f32", 16384, kinds.total, combiner="addf"),
    _program(programs.fold, "bf16", 768, kinds.total, combiner="addf", axes="km"),
    _program(programs.fold, "f16", 1000, kinds.total, combiner="addf", dynamic="mk"),
    _program(programs.widened_sum, "i8", 4097, _and(kinds.total, **_unsigned)),
    _program(programs.distance, "f16", 4096, _and(kinds.total, faults.skip, step="absf")),
    _program(programs.fold, "f16", 70, kinds.product, combiner="mulf"),
    _program(programs.fold, "i32", 257, kinds.product, combiner="muli"),
    _program(programs.fold, "f32", 16384, _max, combiner="maximumf"),
    _program(programs.fold, "bf16", 1178, _min, combiner="minimumf"),
    _program(programs.fold, "i8", 300, _maxsi, combiner="maxsi"),
    _program(programs.argmax, "f32", 4097, kinds.argmax),
    _program(programs.classifier, "bf16", 1000, kinds.argmax),
    _program(programs.mean, "bf16", 1024, kinds.total),
    _program(programs.variance, "f32", 4096, _variance),
    _program(programs.softmax, "f32", 16384, kinds.exponentials),
    _program(programs.masked_softmax, "f16", 1024, kinds.exponentials),
    _program(programs.log_softmax, "bf16", 512, _logarithms),
    _program(programs.logsumexp, "f16", 2000, _logarithms),
    _program(programs.layer_norm, "f16", 768, _layer_norm),
    _program(programs.rms_norm, "bf16", 4096, _rms_norm),
    _program(programs.l2_norm, "f32", 8193, _l2_norm),
    _program(programs.layer, "f32", 16384, kinds.contraction),
    _program(programs.layer, "f16", 768, kinds.contraction),
    _program(
        programs.layer, "bf16", 1024, _and(kinds.contraction, faults.bend, function="erf"),
        gelu=True,
    ),
    _program(
        programs.matmul, "f16", 4096, _and(kinds.contraction, faults.narrow_accumulator, to="f16"),
        wide="f32",
    ),
    _program(programs.quantised_layer, "i8", 300, _and(kinds.contraction, **_unsigned)),
    _program(programs.dequantised_layer, "f16", 512, kinds.contraction),
    _program(programs.conv, "f16", 288, kinds.contraction),
    _program(programs.pool, "f32", 9, _max, kind="max"),
    _program(programs.pool, "bf16", 49, kinds.total, kind="sum"),
    _program(programs.cumsum, "f16", 1000, kinds.scan),
    _program(programs.topk, "f32", 1000, kinds.topk),
    _program(programs.segment_sum, "f16", 600, kinds.scatter),
    _program(programs.labelled, "f32", 1000, kinds.total),
    _program(programs.padded_sequences, "f16", 768, kinds.total),
    _program(programs.rare, "f32", 600, _count, combiner="addi", test="cmpf ogt", constant=4.5),
    _program(programs.rare, "i32", 600, _count, combiner="addi", test="cmpi eq", constant=103),
    _program(programs.rare, "i32", 600, _search, combiner="ori", test="cmpi eq", constant=103),
    _program(programs.rare, "f32", 600, _search, combiner="ori", test="cmpf uno", constant=0),
    _program(programs.rare, "f16", 600, _search, combiner="ori", test="cmpf ogt", constant=100),
    _program(programs.saturated_count, "i32", 600, _count),
    _program(programs.masked_count, "i32", 600, _count),
    _program(programs.compounded, "f16", 600, _factors),
    _program(programs.largest_difference, "f32", 600, _winner),
    _program(programs.embedding_bag, "f32", 600, _winner),
    _program(programs.attention, "f16", 300, partial(kinds.attention, depth=24)),
    _program(programs.mlp, "bf16", 1536, kinds.contraction),
    _program(programs.normed_mlp, "f32", 384, _layer_norm),
)  # fmt: skip
