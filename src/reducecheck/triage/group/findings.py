"""Describes a group of failures in words: its symptom, its conditions, and what passes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reducecheck.core.report import Finding, Result, counted
from reducecheck.core.verdict import Status, Symptom, Verdict, merged
from reducecheck.generate.ids import parse_id
from reducecheck.generate.source import IN_TYPE
from reducecheck.oracle.symptoms import WORDS
from reducecheck.triage.group.causes import Group, group, kind_of
from reducecheck.triage.group.failing_ops import is_program, main_part

Point = tuple[dict[str, str], int]  # a kernel's conditions, and one of its reduced extents
_FEW = 4


@dataclass(frozen=True)
class _Condition:
    words: str
    holds: Callable[[Point], bool]
    weight: int = 1  # how much it says about the cause; the heaviest goes into the title


def listed(names: Iterable[str], most: int = _FEW, last: str = "and") -> str:
    *head, tail = unique = list(dict.fromkeys(names)) or ["none"]
    if len(unique) > most:
        return f"{', '.join(unique[: most - 1])} {last} {len(unique) - most + 1} more"
    return f"{', '.join(head)} {last} {tail}" if head else tail


def _failed_points(result: Result) -> list[Point]:
    return [
        (parse_id(result.id).conditions(), n)
        for n in result.failed_extents or result.extents[:1] or [0]
    ]


def _passed_points(result: Result) -> list[Point]:
    if result.status is not Status.PASS and not result.failed_extents:
        return []
    conditions = parse_id(result.id).conditions()
    return [(conditions, n) for n in result.extents if n not in result.failed_extents]


def _among(words: str, values: list[str]) -> _Condition:
    weight = int(words != IN_TYPE)  # the title names the type already
    said = words.format(listed(values, last="or"))
    return _Condition(said, lambda point: point[0].get(words) in values, weight)


def ragged_width(extents: set[int]) -> int:
    """Find a vector width that divides none of the extents, if they are enough to tell. Else 0."""
    width = next((w for w in (2, 4, 8, 16, 32, 64) if all(n % w for n in extents)), 0)
    return width if len(extents) > width // 2 else 0


def _conditions(failed: list[Point]) -> Iterator[_Condition]:
    """Yield the statements that hold for every failure."""
    extents = {n for _, n in failed}
    least, most = min(extents), max(extents)
    if width := ragged_width(extents):
        ragged = f"when the reduced extent is not a multiple of {width}"
        yield _Condition(ragged, lambda p: p[1] % width != 0, weight=2)
    for words in failed[0][0]:
        values = sorted({conditions.get(words, "") for conditions, _ in failed})
        if len(values) < _FEW and all(values):
            yield _among(words, values)
    if most:
        yield _Condition(f"when the reduced extent is {least} or more", lambda p: p[1] >= least)
        yield _Condition(f"when the reduced extent is {most} or less", lambda p: p[1] <= most)
    else:
        yield _Condition("when the reduced extent is 0", lambda p: p[1] == 0)


def _separators(own: Sequence[Result], results: Sequence[Result]) -> list[tuple[_Condition, int]]:
    """Choose up to three conditions, each with the number of passing cases that it explains."""
    kinds = set(map(kind_of, own))
    peers = [result for result in results if kind_of(result) in kinds]
    passed = [point for result in peers for point in _passed_points(result)]
    conditions = list(_conditions([point for result in own for point in _failed_points(result)]))
    found: list[tuple[_Condition, int]] = []
    while passed and len(found) < 3:
        best = min(conditions, key=lambda condition: sum(map(condition.holds, passed)))
        left = list(filter(best.holds, passed))
        if len(passed) - len(left) < (max(2, len(passed) // 10) if found else 1):
            break
        found.append((best, len(passed) - len(left)))
        passed = left
    return found


def _siblings(own: Sequence[Result], results: Sequence[Result]) -> list[str]:
    """List the variants that pass wherever they were run in place of a failing one."""
    failing, variants = (
        {parse_id(r.id).setting() for r in own},
        {r.parameter("variant") for r in own},
    )
    passes: dict[str, bool] = {}
    for r in results:
        judged = r.status is Status.PASS or (
            r.verdict.stage == own[0].verdict.stage and r.status.failed
        )
        variant = r.parameter("variant")
        if judged and variant not in variants and parse_id(r.id).setting() in failing:
            passes[variant] = passes.get(variant, True) and not r.status.failed
    return sorted(variant for variant, passed in passes.items() if passed)


def predicate(verdict: Verdict, symptom: Symptom) -> str:
    """Say what a function does wrong, in words that can follow its name."""
    if verdict.status is not Status.MISMATCH:
        return f"does not {verdict.stage}: {symptom.name}"
    if symptom.ulps:
        return f"is off by {'' if symptom.ulps == 1 else 'up to '}{symptom.ulps} ulp"
    if symptom.name == "wrong-value" and symptom.constant:
        return f"is stuck at {symptom.constant}"
    return WORDS.get(symptom.name, f"then fails: {symptom.name}")


def _subject(results: Sequence[Result]) -> str:
    if all(map(is_program, results)):
        part = main_part(results[0])
        names = [kind.split()[0] for kind in part.kinds] if part else []
        return f"composed program ({listed(names)})" if names else "composed program"
    results = [result for result in results if not is_program(result)]
    ops, variants, dtypes, frontends = (
        sorted({result.parameter(name) for result in results})
        for name in ("op", "variant", "dtype", "frontend")
    )
    subject = listed(ops, 3) + (f" ({listed(variants)})" if len(variants) < 3 else "")
    if len(ops) > 3:
        subject = f"reduction ({len(ops)} ops)"
    subject = f"{dtypes[0]} {subject}" if len(dtypes) == 1 else subject
    return subject if "linalg" in frontends else f"{listed(frontends)} {subject}"


def smallest(own: Group) -> Result:
    showing = [r for r in own.results if r.verdict.shows(own.status, own.symptom)]
    return min(showing, key=lambda r: (parse_id(r.id).complexity(), r.id))


def _finding(own: Group, results: Sequence[Result]) -> Finding:
    first, symptoms = smallest(own), merged(s for r in own.results for s in r.verdict.symptoms)
    main = symptoms.pop(own.symptom)
    comparable = not first.batch and not is_program(first)
    kernels = [result for result in own.results if not is_program(result)]
    separators = _separators(kernels, results) if comparable else []
    title = f"{_subject((first, *own.results))} {predicate(first.verdict, main)}"
    best = max((condition for condition, _ in separators), key=lambda c: c.weight, default=None)
    if own.status is Status.MISMATCH and best and best.weight:
        title += f" {best.words}"

    evidence = [
        f"only {c.words} ({counted(count, 'other case')} passed)" for c, count in separators
    ]
    if (part := main_part(first)) and part.ops:
        evidence.append(f"it comes down to: {'; '.join(part.ops)}")
    if first.batch:
        title += " in a batch"
        evidence.append("it failed in a module with other kernels, and passed when compiled alone")
    if own.status is Status.MISMATCH:
        checks = sum(r.verdict.failed_checks for r in own.results)
        patterns = [name for r in own.results for name in r.verdict.failed_patterns]
        plain = "" if "normal" in patterns else ", but not on normal"
        evidence.insert(
            0, f"{counted(checks, 'check')} failed, on patterns {listed(patterns, 6)}{plain}"
        )
    if symptoms:
        evidence.append(f"it also {listed(predicate(first.verdict, s) for s in symptoms.values())}")
    if siblings := _siblings(kernels, results) if comparable else []:
        evidence.append(
            f"{listed(siblings)} {'passes' if len(siblings) == 1 else 'pass'} in its place"
        )
    shown = next(s for s in first.verdict.symptoms if s.name == own.symptom)
    return Finding(
        title, own.status, own.symptom, tuple(sorted(r.id for r in own.results)),
        bool(first.known), first.known, tuple(evidence), first.id,
        example=shown.example, stderr=first.verdict.stderr, fault=first.fault or None,
    )  # fmt: skip


def _as_its_part(result: Result) -> Result:
    part = main_part(result)
    return replace(result, verdict=part.verdict, fault=part.fault) if part else result


def _cause(result: Result) -> tuple[bool, str, str, tuple[str, ...]]:
    """Failures with different keys never share a finding."""
    guilty = result.passes if len(result.passes) == 1 and not result.fault else ()
    return bool(result.known), result.known, result.fault, guilty


def _groups(failures: Sequence[Result], results: Sequence[Result]) -> list[Group]:
    """The failures of one catalogued fault are one group for each status."""
    found = group(failures, results)
    if not failures[0].fault:
        return found
    by_status: dict[Status, Group] = {}
    for own in found:
        first = by_status.setdefault(own.status, replace(own, results=()))
        by_status[own.status] = replace(first, results=first.results + own.results)
    return list(by_status.values())


def findings_of(results: Sequence[Result]) -> list[Finding]:
    """List new findings first, and among those wrong values, unnamed faults and the largest."""
    by_cause: dict[object, list[Result]] = {}
    for result in sorted((_as_its_part(r) for r in results if r.status.failed), key=_cause):
        by_cause.setdefault(_cause(result), []).append(result)
    found = (
        _finding(own, results) for alike in by_cause.values() for own in _groups(alike, results)
    )
    return sorted(
        found,
        key=lambda f: (f.reason, f.status is not Status.MISMATCH, bool(f.fault), -len(f.kernels)),
    )
