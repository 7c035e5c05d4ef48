"""Groups failures by their apparent cause, from the results alone.

A diagnostic names its own cause. Wrong values and bare crashes do not: those with one symptom are
divided by whichever trait, such as a combiner or a producer, best tells them from what was spared.

This is a heuristic. Two new faults with one diagnostic make one finding, and one fault can make
several. Failures with different catalogued faults or guilty passes never share a finding.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.core.report import Result
from reducecheck.core.verdict import Status
from reducecheck.generate.ids import parse_id
from reducecheck.generate.source import Trait
from reducecheck.triage.group.failing_ops import is_program, main_part

_MISREAD = "wrong-value"
_OF_THE_REDUCTION = ("variant", "op", "combiner", "dtype")


@dataclass(frozen=True)
class Group:
    status: Status
    symptom: str
    results: tuple[Result, ...]
    trait: Trait = ()


def kind_of(result: Result) -> tuple[str, ...]:
    return tuple(map(result.parameter, ("frontend", "op", "variant")))


def _spared(result: Result | None, status: Status, symptom: str) -> bool:
    return bool(result and result.verdict.checks and not result.verdict.shows(status, symptom))


def _symptom(result: Result, bare: Result | None) -> str:
    """Choose the symptom to group by. A kernel that misreads elements shows nearly all of them.

    It is known by wrong values on ordinary input, or where its bare reduction has none.
    """
    misread = [s for s in result.verdict.symptoms if s.name == _MISREAD]
    if misread and ("normal" in misread[0].patterns or _spared(bare, result.status, _MISREAD)):
        return _MISREAD
    return result.verdict.symptom


def _divide(whole: Group, results: Sequence[Result], common: set[Trait]) -> list[Group]:
    status, symptom, failures = whole.status, whole.symptom, whole.results
    spared = Counter(
        t for r in results if _spared(r, status, symptom) for t in parse_id(r.id).traits()
    )
    traits = {r.id: [t for t in parse_id(r.id).traits() if t not in common] for r in failures}
    groups = []
    while failures:
        failing = Counter(trait for r in failures for trait in traits[r.id])
        # How many it covers, times the share of its kernels that fail.
        best = max(failing, key=lambda t: failing[t] ** 2 / (failing[t] + spared[t]))
        own = tuple(r for r in failures if best in traits[r.id])
        groups.append(Group(status, symptom, own, best))
        failures = tuple(r for r in failures if best not in traits[r.id])
    return groups


def _related(large: Group, small: Group) -> bool:
    """Tell whether they share a trait or a kind of reduction, and a kernel shows both symptoms."""

    def kinds(group: Group) -> set[tuple[str, ...]]:
        return {kind_of(r) for r in group.results}

    if bool(large.results[0].batch) != bool(small.results[0].batch):
        return False
    plain = all(
        g.trait and g.trait[0] in _OF_THE_REDUCTION and g.symptom != _MISREAD
        for g in (large, small)
    )
    return (large.trait == small.trait or (plain and kinds(small) <= kinds(large))) and any(
        r.verdict.shows(large.status, large.symptom)
        and r.verdict.shows(small.status, small.symptom)
        for r in large.results + small.results
    )


def _by_failing_part(failures: Sequence[Result]) -> list[Group]:
    """Group composed programs by the kinds of op that they were cut down to."""
    alike: dict[object, list[Result]] = {}
    for result in failures:
        part = main_part(result)
        symptom = "" if result.status is Status.MISMATCH else result.verdict.symptom
        key = result.status, symptom, frozenset(part.kinds if part else ())
        alike.setdefault(key, []).append(result)
    return [
        Group(own[0].status, Counter(r.verdict.symptom for r in own).most_common(1)[0][0], (*own,))
        for own in alike.values()
    ]


def _names_its_cause(result: Result) -> bool:
    return bool(result.batch) or result.status is Status.COMPILE_ERROR or result.verdict.diagnosed


def group(failures: Sequence[Result], results: Sequence[Result]) -> list[Group]:
    """Put wrong values first, as the most dangerous; then the largest first."""
    by_id = {result.id: result for result in results}
    dtypes = {("dtype", r.parameter("dtype")) for r in results}
    common: set[Trait] = set(dtypes) if len(dtypes) == 1 else set()
    buckets: dict[tuple[Status, str, bool], list[Result]] = {}
    programs = []
    for result in sorted(failures, key=lambda r: r.id):
        if is_program(result) and not _names_its_cause(result):
            programs.append(result)
            continue
        symptom = _symptom(result, by_id.get(parse_id(result.id).bare().id))
        buckets.setdefault((result.status, symptom, bool(result.batch)), []).append(result)

    groups = []
    for (status, symptom, _), own in buckets.items():
        whole = Group(status, symptom, tuple(own))
        groups += [whole] if _names_its_cause(own[0]) else _divide(whole, results, common)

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
    merged += _by_failing_part(programs)
    return sorted(merged, key=lambda g: (g.status is not Status.MISMATCH, -len(g.results)))
