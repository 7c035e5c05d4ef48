"""Crosses kernels with schedules, so that each schedule meets each feature of a kernel once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reducecheck.generate.kernel import Kernel
from reducecheck.generate.schedules.named import SCALABLE, SWEPT, Schedule
from reducecheck.generate.schedules.target import Target, target_of
from reducecheck.generate.source import Source
from reducecheck.steps.base.draw import Draw, stable_hash
from reducecheck.steps.catalogue import PRODUCERS

_SMALL = 2048  # elements; the code is not optimised, and a transform's edges show on few
# What a suite's targets for IREE stand for. Its other ones all stand for this machine.
_TARGETS = {
    "aarch64-sve": ("aarch64-sve128", "aarch64-sve256", "aarch64-sve512"),
    "aarch64-neon": ("riscv64-rvv128", "riscv64-rvv256", "riscv64-rvv512"),
}
# These depend on which named op they are given, where the others see only its loops.
_OF_NAMED_OPS = ("generalize", "specialize", "columns", "transpose", "decompose", "window", "plain")


def _features(kernel: Kernel, target: Target | None) -> set[object]:
    found: set[object] = {("dtype", kernel.dtype), ("dynamic", kernel.dynamic), kernel.target}
    found |= {("init", kernel.init != "identity"), ("consumer", kernel.consumer != "none")}
    found |= {("empty", 0 in kernel.shape), ("unit", 1 in kernel.shape)}
    views = (PRODUCERS[name].template for name in kernel.producers if name in PRODUCERS)
    found |= {("producer", name, kernel.placement != "separate") for name in list(views)[-1:]}
    if target:
        order = "".join(dict.fromkeys("pr"[loop.reduces] for loop in target.loops))
        found |= {("loops", order, min(2, len(target.reduced))), ("combiner", target.body[-1:])}
        found |= {("maps", target.permutes, target.inputs, target.results > 1)}
        found |= {("index", "linalg.index" in target.body, target.results, target.inputs > 1)}
        found |= {("fused", target.has_producer, target.inputs > 1, kernel.placement)}
        found |= {("widens", name) for name in target.body if ".ext" in name}
    return found


def _plain(sources: Sequence[Source], targets: Sequence[str]) -> Iterator[Kernel]:
    """Yield the kernels in linalg, without what only IREE knows."""
    for own in sources:
        if isinstance(own, Kernel) and own.frontend in ("", "linalg"):
            places = [own.target] if targets else _TARGETS.get(own.target, ["host"])
            target = places[stable_hash(own.id) % len(places)]
            yield replace(own, profile="default", target=target, many_extents=False)


def crossed(
    sources: Sequence[Source], names: Sequence[str], targets: Sequence[str]
) -> list[Source]:
    """Give scheduled kernels. Each of `names`, if there are any, goes with all that it fits."""
    kernels = list(dict.fromkeys(_plain(sources, targets)))
    kernels = [own for own in kernels if math.prod(own.shape) <= _SMALL] or kernels
    texts = {own: own.program().mlir for own in kernels}
    ops = {own: target_of(text) for own, text in texts.items() if "iree_" not in text}
    features = {own: _features(own, target) for own, target in ops.items()}
    made: list[Source] = []
    for name in names or dict.fromkeys([*SWEPT, *SCALABLE]):
        schedule, met = Schedule.named(name), set[object]()
        by_name = any(word in name for word in _OF_NAMED_OPS)
        for kernel in sorted(ops, key=lambda own: stable_hash(name + own.id)):
            target = ops[kernel]
            own = features[kernel] | ({target.name} if by_name and target else set())
            if "specialize" in name and target and target.sums and "matmul" in target.name:
                own |= {kernel.producer, kernel.producer2}  # any op may be fused, and then lost
            usual = name in (SWEPT if kernel.target == "host" else SCALABLE)
            if (names or (usual and not own <= met)) and schedule.fits(target):
                met |= own
                made.append(replace(kernel, schedule=name))
    return made


def at_random(batch: Sequence[Source], targets: Sequence[str]) -> list[Source]:
    """Give a batch of random kernels one schedule, whose recipe gets a random size."""
    draw = Draw("schedule", batch[0].id)
    schedule = Schedule.named(draw.pick(SWEPT))
    name = str(replace(schedule, size=schedule.size and draw.number(1, 9)))
    return crossed(batch, [name], targets)
