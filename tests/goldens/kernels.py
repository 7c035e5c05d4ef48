"""What a kernel may return for given arguments."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from goldens import arithmetic, consumers, extreme, softmax
from goldens.freedom import under_fastmath
from goldens.producers import operand_of
from reducecheck.core.combiners import Combiner
from reducecheck.core.dtypes import Array, DType
from reducecheck.core.feed import Feed
from reducecheck.generate.parameters import Parameters
from reducecheck.oracle.accepted import Accepted, View

CHUNK_ELEMENTS = 2**16  # bounds the oracle's memory, and keeps its temporaries in the CPU's cache

# From the rows, and each accumulator's init as a column, to what is accepted for each result.
Golden = Callable[[Parameters, Array, list[Array]], list[Accepted]]


def _relaxed(kernel: Parameters) -> bool:
    """Whether the flags allow maximumf to become maxnumf."""
    name = "iree-llvmcpu-use-fast-min-max-ops"
    settings = [f.partition("=") for f in kernel.config.flags if f.lstrip("-").startswith(name)]
    return bool(settings) and settings[-1][2].lower() not in ("false", "0")


def _fold_one(kernel: Parameters, rows: Array, combiner: Combiner) -> Accepted:
    dtype = kernel.element
    if not dtype.is_float:
        fold = extreme.integer_extreme if combiner.side else arithmetic.integer_fold
        return fold(rows, dtype, combiner)
    if combiner is Combiner.ADDF:
        accepted = arithmetic.float_sum(rows, dtype)
    elif combiner is Combiner.MULF:
        accepted = arithmetic.float_product(rows, dtype)
    else:
        accepted = extreme.float_extreme(rows, dtype, combiner, _relaxed(kernel))
    return under_fastmath(accepted, rows, dtype, kernel.step.spelling)


def _fold(kernel: Parameters, rows: Array, inits: list[Array]) -> list[Accepted]:
    return [
        _fold_one(kernel, np.concatenate([rows, init], axis=1), combiner)
        for combiner, init in zip(kernel.step.spelling.combiners, inits, strict=True)
    ]


def _arg(kernel: Parameters, rows: Array, inits: list[Array]) -> list[Accepted]:
    form = kernel.step.spelling
    side = form.combiners[0].side
    index = extreme.extreme_index(rows, kernel.element, side, form.first, _relaxed(kernel))
    return [*(_fold(kernel, rows, inits) if form.with_value else []), index]


def of_rows(golden: Callable[[Array, DType], Accepted]) -> Golden:
    """For an op with one result that its init does not change."""
    return lambda kernel, rows, inits: [golden(rows, kernel.element)]


# By the name of the op's template.
GOLDENS: dict[str, Golden] = {
    "fold": _fold,
    "arg": _arg,
    "softmax": of_rows(softmax.softmax),
    "logsumexp": of_rows(softmax.logsumexp),
    "log_softmax": of_rows(softmax.log_softmax),
}


def _consumed(kernel: Parameters, rows: Array, results: list[Accepted]) -> list[Accepted]:
    axes = kernel.axes if kernel.step.spec.keeps_shape else ()
    views = [View(index, axes) for index in range(len(results))]
    if kernel.consumer == "subtract":
        results = [consumers.subtract(rows, results[0], kernel.element), *results[1:]]
        views[0] = View(0, kernel.axes)
    elif kernel.consumer == "cast":
        before = kernel.step.blueprint.results
        results = [
            consumers.cast(result, source.dtype, target.dtype)
            for result, source, target in zip(results, before, kernel.results(), strict=True)
        ]
    elif kernel.consumer != "none":
        views = [View(0, (), part, len(results)) for part in range(len(results))]
        views = views[::-1] if kernel.consumer == "concat-reversed" else views
    return [replace(result, view=view) for result, view in zip(results, views, strict=True)]


def _chunks(rows: Array) -> Iterator[slice]:
    step = max(1, CHUNK_ELEMENTS // max(1, rows.shape[1]))
    return (slice(start, start + step) for start in range(0, len(rows), step))


def expectations(kernel: Parameters, feed: Feed) -> Iterator[Accepted]:
    """Yield what is accepted, a chunk of rows at a time."""
    rows = View(axes=kernel.axes).rows(operand_of(kernel, feed))
    if kernel.init == "carried":
        inits = [
            init.reshape(-1, 1) for init in feed.arguments[-len(kernel.step.spelling.combiners) :]
        ]
    else:
        inits = [np.broadcast_to(init, (len(rows), 1)) for init in kernel.step.inits()]
    golden = GOLDENS[kernel.step.spec.template]
    for chunk in _chunks(rows) if rows.size or not kernel.step.spec.keeps_shape else ():
        with np.errstate(all="ignore"):
            results = golden(kernel, rows[chunk], [init[chunk] for init in inits])
            results = _consumed(kernel, rows[chunk], results)
        yield from (replace(result, first_row=chunk.start) for result in results)
