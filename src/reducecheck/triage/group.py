"""Failures grouped by apparent cause, from the results alone.

A diagnostic names its own cause. Wrong values and bare crashes do not: those with one symptom are
divided by whichever trait, such as a combiner or a producer, best tells them from what passed.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.cases.kernel import Kernel
from reducecheck.report.model import Result
from reducecheck.toolchain.fault import Status

Trait = tuple[str, ...]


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
    traits += [("producers", *kinds)] * (len(kinds) > 1) + [("producer", kind) for kind in kinds]
    for field in ("consumer", "init", "placement", "profile", "target"):
        if getattr(k, field) != getattr(Kernel, field):
            traits.append((field, getattr(k, field)))
    return [*traits, *[("empty",)] * (0 in k.shape), ("dtype", k.dtype)]


def _divide(failures: list[Result], passing: Counter[Trait], common: set[Trait]) -> list[Group]:
    groups = []
    traits = {r.kernel: [t for t in _traits(r.kernel) if t not in common] for r in failures}
    while failures:
        failing = Counter(trait for r in failures for trait in traits[r.kernel])
        # How many it covers, times the share of its kernels that fail.
        best = max(failing, key=lambda t: failing[t] ** 2 / (failing[t] + passing[t]))
        own = tuple(r for r in failures if best in traits[r.kernel])
        groups.append(Group(own[0].status, own[0].verdict.symptom, own, best))
        failures = [r for r in failures if best not in traits[r.kernel]]
    return groups


def _related(large: Group, small: Group) -> bool:
    """The same kind of kernel, and some kernel shows the symptoms of both."""

    def kinds(group: Group) -> set[tuple[str, str]]:
        return {(r.kernel.op, r.kernel.variant) for r in group.results}

    return (large.trait == small.trait or kinds(small) <= kinds(large)) and any(
        r.verdict.shows(large.status, large.symptom)
        and r.verdict.shows(small.status, small.symptom)
        for r in large.results + small.results
    )


def group(failures: Sequence[Result], results: Sequence[Result]) -> list[Group]:
    """Wrong values first, as the most dangerous; then the largest first."""
    passing = Counter(t for r in results if r.status is Status.PASS for t in _traits(r.kernel))
    dtypes = {("dtype", r.kernel.dtype) for r in results}
    common: set[Trait] = set(dtypes) if len(dtypes) == 1 else set()
    buckets: dict[tuple[Status, str], list[Result]] = {}
    for result in sorted(failures, key=lambda r: r.kernel.id):
        buckets.setdefault((result.status, result.verdict.symptom), []).append(result)

    groups = []
    for (status, symptom), own in buckets.items():
        explained = status is Status.COMPILE_ERROR or ": " in symptom
        groups += (
            [Group(status, symptom, tuple(own))] if explained else _divide(own, passing, common)
        )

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
