"""A group of failures in plain words: its symptom, its conditions, and what passes beside it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from reducecheck.core.report import Finding, Result, counted
from reducecheck.core.verdict import Status, Symptom, Verdict
from reducecheck.generate.inputs import shapes_for
from reducecheck.generate.kernel import Kernel
from reducecheck.oracle.symptoms import WORDS
from reducecheck.triage.group import Group, group, producer_kinds
from reducecheck.triage.shrink import complexity

Point = tuple[Kernel, int]  # a kernel at one reduced extent
Condition = tuple[str, Callable[[Point], bool]]
_FEW = 4


def _listed(names: Iterable[str], most: int = _FEW, last: str = "and") -> str:
    *head, tail = unique = list(dict.fromkeys(names)) or ["none"]
    if len(unique) > most:
        return f"{', '.join(unique[: most - 1])} {last} {len(unique) - most + 1} more"
    return f"{', '.join(head)} {last} {tail}" if head else tail


def extents_of(kernel: Kernel) -> list[int]:
    return [math.prod(shape[axis] for axis in kernel.axes) for shape in shapes_for(kernel)]


def _failed_points(result: Result) -> list[Point]:
    return [(result.kernel, n) for n in result.failed_extents or [result.kernel.extent]]


def _passed_points(result: Result) -> list[Point]:
    if result.status is not Status.PASS and not result.failed_extents:
        return []
    return [(result.kernel, n) for n in extents_of(result.kernel) if n not in result.failed_extents]


_PROPERTIES: dict[str, Callable[[Kernel], str]] = {
    "in {}": lambda k: k.dtype,
    "on {} axis": lambda k: "the inner" if len(k.shape) - 1 in k.axes else "an outer",
    "with {} shapes": lambda k: "dynamic" if k.dynamic else "static",
    "with producer {}": lambda k: "+".join(producer_kinds(k)) or "none",
    "with profile {}": lambda k: k.profile,
    "with consumer {}": lambda k: k.consumer,
    "with the producer placed {}": lambda k: k.placement,
    "with init {}": lambda k: k.init,
    "on target {}": lambda k: k.target,
    "at rank {}": lambda k: str(len(k.shape)),
}


def _among(words: str, of: Callable[[Kernel], str], values: list[str]) -> Condition:
    return words.format(_listed(values, last="or")), lambda point: of(point[0]) in values


def _conditions(failed: list[Point]) -> Iterator[Condition]:
    """Statements that hold for every failure."""
    extents = {n for _, n in failed}
    least, most = min(extents), max(extents)
    width = next((w for w in (2, 4, 8, 16, 32, 64) if all(n % w for n in extents)), 0)
    if width and len(extents) > width // 2:
        yield f"when the reduced extent is not a multiple of {width}", lambda p: p[1] % width != 0
    for words, of in _PROPERTIES.items():
        if len(values := sorted({of(kernel) for kernel, _ in failed})) < _FEW:
            yield _among(words, of, values)
    if most:
        yield f"when the reduced extent is {least} or more", lambda p: p[1] >= least
        yield f"when the reduced extent is {most} or less", lambda p: p[1] <= most
    else:
        yield "when the reduced extent is 0", lambda p: p[1] == 0


def _separators(own: Sequence[Result], results: Sequence[Result]) -> list[tuple[str, int]]:
    """Up to three conditions, each with how many passing cases it accounts for."""
    kinds = {(r.kernel.op, r.kernel.variant) for r in own}
    peers = [r for r in results if (r.kernel.op, r.kernel.variant) in kinds]
    passed = [point for result in peers for point in _passed_points(result)]
    conditions = list(_conditions([point for result in own for point in _failed_points(result)]))
    found: list[tuple[str, int]] = []
    while passed and len(found) < 3:
        words, holds = min(conditions, key=lambda condition: sum(map(condition[1], passed)))
        left = list(filter(holds, passed))
        if len(passed) - len(left) < (max(2, len(passed) // 10) if found else 1):
            break
        found.append((words, len(passed) - len(left)))
        passed = left
    return found


def _siblings(own: Sequence[Result], results: Sequence[Result]) -> list[str]:
    """Variants that pass wherever they were run in place of a failing one."""

    def rest(kernel: Kernel) -> Kernel:
        # maximumf's identity is the infinity, so the two inits are counterparts.
        return replace(kernel, variant="", init="identity" if kernel.init == "inf" else kernel.init)

    failing, variants = {rest(r.kernel) for r in own}, {r.kernel.variant for r in own}
    passes: dict[str, bool] = {}
    for r in results:
        judged = r.status is Status.PASS or (
            r.verdict.stage == own[0].verdict.stage and r.status.failed
        )
        if judged and r.kernel.variant not in variants and rest(r.kernel) in failing:
            passes[r.kernel.variant] = passes.get(r.kernel.variant, True) and not r.status.failed
    return sorted(variant for variant, passed in passes.items() if passed)


def _merged_symptoms(own: Sequence[Result]) -> dict[str, Symptom]:
    merged: dict[str, Symptom] = {}
    for symptom in (symptom for result in own for symptom in result.verdict.symptoms):
        merged[symptom.name] = (
            merged[symptom.name].merged(symptom) if symptom.name in merged else symptom
        )
    return merged


def predicate(verdict: Verdict, symptom: Symptom) -> str:
    """What a function does wrong, to follow its name."""
    if verdict.status is not Status.MISMATCH:
        return f"does not {verdict.stage}: {symptom.name}"
    if symptom.ulps:
        return f"is off by {'' if symptom.ulps == 1 else 'up to '}{symptom.ulps} ulp"
    if symptom.name == "wrong-value" and symptom.constant:
        return f"is stuck at {symptom.constant}"
    return WORDS.get(symptom.name, f"then fails: {symptom.name}")


def _subject(kernels: Sequence[Kernel]) -> str:
    ops, variants = sorted({k.op for k in kernels}), sorted({k.variant for k in kernels})
    dtypes = {k.dtype for k in kernels}
    subject = _listed(ops, 3) + (f" ({_listed(variants)})" if len(variants) < 3 else "")
    if len(ops) > 3:
        subject = f"reduction ({len(ops)} ops)"
    return f"{dtypes.pop()} {subject}" if len(dtypes) == 1 else subject


def smallest(own: Group) -> Result:
    showing = [r for r in own.results if r.verdict.shows(own.status, own.symptom)]
    return min(showing, key=lambda r: (complexity(r.kernel), r.kernel.id))


def _finding(own: Group, results: Sequence[Result]) -> Finding:
    first, symptoms = smallest(own), _merged_symptoms(own.results)
    main = symptoms.pop(own.symptom)
    separators = _separators(own.results, results)
    title = f"{_subject([r.kernel for r in own.results])} {predicate(first.verdict, main)}"
    telling = [words for words, _ in separators if not words.startswith("in ")]
    if own.status is Status.MISMATCH and telling:
        # Of all conditions, a ragged tail says most about the cause.
        title += f" {max(telling, key=lambda words: 'multiple' in words)}"

    evidence = [
        f"only {words} ({counted(count, 'other case')} passed)" for words, count in separators
    ]
    if own.status is Status.MISMATCH:
        checks = sum(r.verdict.failed_checks for r in own.results)
        patterns = [name for r in own.results for name in r.verdict.failed_patterns]
        plain = "" if "normal" in patterns else ", but not on normal"
        evidence.insert(
            0, f"{counted(checks, 'check')} failed, on patterns {_listed(patterns, 6)}{plain}"
        )
    if symptoms:
        evidence.append(
            f"it also {_listed(predicate(first.verdict, s) for s in symptoms.values())}"
        )
    if siblings := _siblings(own.results, results):
        evidence.append(
            f"{_listed(siblings)} {'passes' if len(siblings) == 1 else 'pass'} in its place"
        )
    shown = next(s for s in first.verdict.symptoms if s.name == own.symptom)
    return Finding(
        title, own.status, own.symptom, tuple(sorted(r.kernel.id for r in own.results)),
        bool(first.known), first.known, tuple(evidence), first.kernel.id,
        example=shown.example, stderr=first.verdict.stderr,
    )  # fmt: skip


def findings_of(results: Sequence[Result]) -> list[Finding]:
    """New ones first. Failures share a finding only if they are known for the same reason."""
    failures = [result for result in results if result.status.failed]
    return [
        _finding(own, results)
        for reason in sorted({result.known for result in failures})
        for own in group([result for result in failures if result.known == reason], results)
    ]
