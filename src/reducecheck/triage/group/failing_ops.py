"""Stores in a result the few ops to which the failure of a composed program comes down."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reducecheck.core.report import Result
from reducecheck.core.verdict import Verdict
from reducecheck.generate.source import PROGRAM
from reducecheck.report.store import plain, typed

_KEY = "failing_parts"  # among the result's parameters


@dataclass(frozen=True)
class FailingPart:
    """A program can have several: each is found in what is left without those before it."""

    verdict: Verdict  # of this part alone
    ops: tuple[str, ...] = ()  # a summary of each, then the flags it needs; none if cutting failed
    kinds: tuple[str, ...] = ()  # the same without types
    positions: tuple[int, ...] = ()  # among the steps of what was left
    known: bool = False
    fault: str = ""  # its id in the catalogue


def is_program(result: Result) -> bool:
    return result.parameter("op") == PROGRAM


def parts_of(result: Result) -> list[FailingPart]:
    return [typed(FailingPart, part) for part in result.parameters.get(_KEY, ())]


def with_parts(result: Result, parts: Sequence[FailingPart]) -> Result:
    if not parts:
        return result
    return replace(result, parameters={**result.parameters, _KEY: list(map(plain, parts))})


def main_part(result: Result) -> FailingPart | None:
    """Give the part that the program's finding is about: the first that is new, if one is."""
    return min(parts_of(result), key=lambda part: (part.known, bool(part.fault)), default=None)
