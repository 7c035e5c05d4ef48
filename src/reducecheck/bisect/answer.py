"""Holds what a bisect found, and writes it as JSON, as Markdown and for the terminal."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from reducecheck.bisect.judge import Mark
from reducecheck.core.report import Exit
from reducecheck.report import markup
from reducecheck.report.store import FORMAT, plain
from reducecheck.triage.changes import REGRESSIONS, Change, Changes

JSON, MARKDOWN = "bisect.json", "bisect.md"
_MOST_LINES = 30
_MOST_QUOTED = 6000  # characters of the test, or of the compiler's output, in bisect.md
# A constant of more than a few values. A compiler's diagnostic may have cut its end off.
_WEIGHTS = re.compile(r'(?<=dense<)[^>]{200,}|(?<="0x)[0-9A-Fa-f]{128,}')


class Conclusion(StrEnum):
    FOUND = "found"
    RANGE = "range"
    NO_CHANGE = "no-change"


class Direction(StrEnum):
    BROKE = "broke"
    FIXED = "fixed"

    @staticmethod
    def towards(mark: Mark) -> "Direction":
        return Direction.BROKE if mark is Mark.BAD else Direction.FIXED

    @property
    def result(self) -> Mark:
        return Mark.BAD if self is Direction.BROKE else Mark.GOOD


@dataclass(frozen=True)
class BisectStep:
    at: str
    title: str
    verdict: Mark
    detail: str
    seconds: float
    log: str | None  # relative to bisect.json


@dataclass(frozen=True)
class Section:
    heading: str
    lines: tuple[str, ...]
    language: str = "text"
    whole: bool = False  # never cut short


@dataclass(frozen=True)
class Answer:
    outcome: Conclusion
    direction: Direction | None
    headline: str
    culprits: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    sections: tuple[Section, ...] = ()
    commands: tuple[str, ...] = ()  # what to run next
    details: Mapping[str, object] = field(default_factory=dict)  # further keys of bisect.json
    of_picks: bool = False  # the culprits are about to be taken, so any harm is a finding
    changes: Changes | None = None  # what the picks do to a sweep
    test: str = ""
    symptom: str = ""
    mlir: str = ""
    evidence: str = ""  # a wrong element, or what the compiler said
    steps: tuple[BisectStep, ...] = ()

    def noting(self, note: str) -> "Answer":
        """Add a note, unless it is empty."""
        return replace(self, notes=(*self.notes, note)) if note else self

    def kernels(self, change: Change) -> list[str]:
        return [pair.id for pair in self.changes[change]] if self.changes else []

    @property
    def exit_code(self) -> Exit:
        if self.outcome is not Conclusion.FOUND:
            return Exit.CANNOT_CHECK
        harmful = self.direction is Direction.BROKE or any(map(self.kernels, REGRESSIONS))
        return Exit.FINDINGS if self.of_picks and harmful else Exit.CLEAN


def to_json(answer: Answer) -> str:
    document = {
        "format": FORMAT, "outcome": answer.outcome, "direction": answer.direction,
        "culprits": answer.culprits, "test": answer.test, "symptom": answer.symptom,
        "headline": answer.headline, "notes": answer.notes, "next": answer.commands,
        **answer.details, "steps": [plain(step) for step in answer.steps],
    }  # fmt: skip
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _sections(answer: Answer) -> list[Section]:
    onward = Section("Next", answer.commands, "sh", whole=True)
    return [section for section in (*answer.sections, onward) if section.lines]


def _shown(section: Section) -> list[str]:
    hidden = 0 if section.whole else len(section.lines) - _MOST_LINES
    if hidden > 1:
        return [*section.lines[:_MOST_LINES], f"and {hidden} more, in {JSON}"]
    return list(section.lines)


def to_text(answer: Answer) -> str:
    lines = [answer.headline, f"Test: {answer.test}", f"Symptom: {answer.symptom}", *answer.notes]
    for section in _sections(answer):
        lines += ["", f"{section.heading}:", *(f"  {line}" for line in _shown(section))]
    return "\n".join(lines)


def to_markdown(answer: Answer) -> str:
    parts = [
        f"## {markup.text(answer.headline)}",
        f"- Test: {markup.code(answer.test)}\n- Symptom: {markup.text(answer.symptom)}",
        *map(markup.text, answer.notes),
    ]
    if answer.evidence:
        parts.append(markup.block(_WEIGHTS.sub("...", answer.evidence)[:_MOST_QUOTED], "text"))
    for section in _sections(answer):
        body = markup.block("\n".join(_shown(section)), section.language)
        parts += [f"### {markup.text(section.heading)}", body]
    rows = [
        f"| {n} | {markup.text(step.title)} | {step.verdict} | {markup.text(step.detail[:500])} |"
        for n, step in enumerate(answer.steps, 1)
    ]
    parts += [
        "### Steps",
        "\n".join(["| Step | At | Verdict | Result |", "|---|---|---|---|", *rows]),
    ]
    if len(answer.mlir) > _MOST_QUOTED or _WEIGHTS.search(answer.mlir):
        parts += ["### The test", f"It is too large to show. Attach {markup.code(answer.test)}."]
    elif answer.mlir:
        parts += ["### The test", markup.block(answer.mlir, "mlir")]
    return "\n\n".join(part.rstrip("\n") for part in parts) + "\n"
