"""Failures grouped by apparent cause, from the results alone.

A diagnostic names its own cause. Wrong values and bare crashes do not: those with one symptom are
divided by whichever trait, such as a combiner or a producer, best tells them from what was spared.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.core.report import Result
from reducecheck.core.verdict import Status
from reducecheck.generate.kernel import Kernel

Trait = tuple[str, ...]
_GARBAGE = "wrong-value"
_OF_THE_REDUCTION = ("variant", "op", "combiner", "dtype")


@dataclass(frozen=True)
class Group:
    status: Status
    symptom: str
    results: tuple[Result, ...]
    trait: Trait = ()


def producer_kinds(kernel: Kernel) -> list[str]:
    return [name.rstrip("0123456789") for name in kernel.producers]


def _traits(k: Kernel) -> list[Trait]:
    """The narrowest first, since that wins a tie."""
    kinds = producer_kinds(k)
    traits: list[Trait] = [("variant", k.op, k.variant.partition("+")[0]), ("op", k.op)]
    traits += [("combiner", name) for name in k.form.combiners]
    fused: list[Trait] = [("producers", *kinds)] * (len(kinds) > 1)
    fused += [("producer", kind) for kind in kinds]
    traits += [(*trait, k.profile) for trait in fused if k.profile != Kernel.profile] + fused
    for field in ("consumer", "init", "placement", "profile", "target"):
        if getattr(k, field) != getattr(Kernel, field):
            traits.append((field, getattr(k, field)))
    return [*traits, *[("empty",)] * (0 in k.shape), ("dtype", k.dtype)]


def _bare(k: Kernel) -> Kernel:
    """The same reduction with nothing fused to it, and no profile."""
    return Kernel(
        k.op, k.variant, k.dtype, k.shape, k.axes, k.dynamic, k.many_extents, k.init,
        target=k.target, flags=k.flags,
    )  # fmt: skip


def _spared(result: Result | None, status: Status, symptom: str) -> bool:
    return bool(result and result.verdict.checks and not result.verdict.shows(status, symptom))


def _symptom(result: Result, bare: Result | None) -> str:
    """A kernel that reads the wrong elements shows nearly every symptom, in a chance order.

    It is known by wrong values on ordinary input, or where its bare reduction has none.
    """
    garbage = [s for s in result.verdict.symptoms if s.name == _GARBAGE]
    if garbage and ("normal" in garbage[0].patterns or _spared(bare, result.status, _GARBAGE)):
        return _GARBAGE
    return result.verdict.symptom


def _divide(whole: Group, results: Sequence[Result], common: set[Trait]) -> list[Group]:
    status, symptom, failures = whole.status, whole.symptom, whole.results
    spared = Counter(t for r in results if _spared(r, status, symptom) for t in _traits(r.kernel))
    traits = {r.kernel: [t for t in _traits(r.kernel) if t not in common] for r in failures}
    groups = []
    while failures:
        failing = Counter(trait for r in failures for trait in traits[r.kernel])
        # How many it covers, times the share of its kernels that fail.
        best = max(failing, key=lambda t: failing[t] ** 2 / (failing[t] + spared[t]))
        own = tuple(r for r in failures if best in traits[r.kernel])
        groups.append(Group(status, symptom, own, best))
        failures = tuple(r for r in failures if best not in traits[r.kernel])
    return groups


def _related(large: Group, small: Group) -> bool:
    """The same trait or the same kind of reduction, and some kernel shows the symptoms of both."""

    def kinds(group: Group) -> set[tuple[str, str]]:
        return {(r.kernel.op, r.kernel.variant) for r in group.results}

    plain = all(
        g.trait and g.trait[0] in _OF_THE_REDUCTION and g.symptom != _GARBAGE
        for g in (large, small)
    )
    return (large.trait == small.trait or (plain and kinds(small) <= kinds(large))) and any(
        r.verdict.shows(large.status, large.symptom)
        and r.verdict.shows(small.status, small.symptom)
        for r in large.results + small.results
    )


def group(failures: Sequence[Result], results: Sequence[Result]) -> list[Group]:
    """Wrong values first, as the most dangerous; then the largest first."""
    by_kernel = {result.kernel: result for result in results}
    dtypes = {("dtype", r.kernel.dtype) for r in results}
    common: set[Trait] = set(dtypes) if len(dtypes) == 1 else set()
    buckets: dict[tuple[Status, str], list[Result]] = {}
    for result in sorted(failures, key=lambda r: r.kernel.id):
        symptom = _symptom(result, by_kernel.get(_bare(result.kernel)))
        buckets.setdefault((result.status, symptom), []).append(result)

    groups = []
    for (status, symptom), own in buckets.items():
        whole = Group(status, symptom, tuple(own))
        explained = status is Status.COMPILE_ERROR or ": " in symptom
        groups += [whole] if explained else _divide(whole, results, common)

    merged: list[Group] = []
    for small in sorted(groups, key=lambda g: -len(g.results)):
        for index, large in enumerate(merged):
            if _related(large, small):
                merged[index] = Group(
                    large.status, large.symptom, large.results + small.results, large.trait
                )
                break
        else:
            merged.append(small)
    return sorted(merged, key=lambda g: (g.status is not Status.MISMATCH, -len(g.results)))
