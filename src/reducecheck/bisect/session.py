"""Takes the steps of one bisect. Each is taken once, printed, and saved before the next begins."""

import contextlib
import hashlib
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reducecheck.bisect.answer import JSON, MARKDOWN, Answer, BisectStep, to_json, to_markdown
from reducecheck.bisect.judge import Experiment, Mark, Untestable, deciding_verdict
from reducecheck.core.report import counted
from reducecheck.core.verdict import Verdict
from reducecheck.errors import BrokenToolchain, CannotCheck
from reducecheck.report.folder import OutFolder, out_folder
from reducecheck.report.store import plain, typed
from reducecheck.toolchain.interface import Toolchain

JOURNAL = "bisect-journal.json"


def say(message: str) -> None:
    # A terminal that has gone away must not stop the checkout from being put back.
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Point:
    """A release, a commit or a set of picks to test. Points with equal keys are one compiler."""

    key: str
    at: str
    title: str
    toolchain: Callable[[], Toolchain]  # may raise Untestable


@dataclass(frozen=True)
class Observation:
    """What a step gave. It is marked later, because the symptom depends on both ends."""

    at: str
    title: str
    verdicts: tuple[Verdict, ...]
    problem: str  # why there are no verdicts
    seconds: float
    commit: str | None  # as the compiler states it


@dataclass
class BisectJournal:
    question: str
    observations: dict[str, Observation] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)
    sweeps: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    built: tuple[str, str | None] | None = None  # the last build's key and identity


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Session:
    def __init__(self, experiment: Experiment, out: OutFolder, question: Sequence[object]) -> None:
        self.experiment, self.out, self.sought = experiment, out, experiment.sought
        asked = [
            experiment.test.fingerprint,
            experiment.symptom,
            experiment.repeat,
            experiment.timeout,
            experiment.seed,
            *filter(None, [experiment.device]),  # so that a journal without one keeps its digest
        ]
        digest = hashlib.sha256(json.dumps([*asked, *question], default=str).encode()).hexdigest()
        self.journal = BisectJournal(digest)
        with contextlib.suppress(OSError, ValueError):  # no journal, or a damaged one: start anew
            kept = typed(
                BisectJournal, json.loads((out.path / JOURNAL).read_text(encoding="utf-8"))
            )
            if kept.question == digest:
                self.journal = kept
                say(f"Resuming after {counted(len(kept.observations), 'finished step')}.")
        # An earlier answer must not pass for this one's. A sweep in the same folder stays.
        for name in (JSON, MARKDOWN):
            out.remove(name)

    def save(self) -> None:
        self.out.path.mkdir(parents=True, exist_ok=True)  # a build may run `git clean`
        self.out.write(JOURNAL, json.dumps(plain(self.journal)))

    def observe(self, point: Point, left: int) -> Observation:
        seen = self.journal.observations
        if point.key not in seen:
            outlook = f"about {counted(left, 'step')} left"
            if seen:
                pace = sum(earlier.seconds for earlier in seen.values()) / len(seen)
                outlook += f", {_duration(pace * left)}"
            say(f"[{len(seen) + 1}] {point.title} ({outlook})")
            seen[point.key] = self._take(point)
            self.save()
            say(f"    {self.mark(seen[point.key])}: {self.detail(seen[point.key])}")
        return seen[point.key]

    def _take(self, point: Point) -> Observation:
        start = time.monotonic()
        try:
            toolchain = point.toolchain()
            verdicts = self.experiment.run(toolchain, self.sought)
        except (Untestable, BrokenToolchain) as why:
            return Observation(point.at, point.title, (), str(why), time.monotonic() - start, None)
        seconds = time.monotonic() - start
        return Observation(point.at, point.title, verdicts, "", seconds, toolchain.commit)

    def pin(self, *observations: Observation) -> None:
        self.sought = self.sought.pinned(v for seen in observations for v in seen.verdicts)

    def pin_ends(self, *ends: Observation) -> None:
        """Settle the symptom from the ends of a search. Only an end can supply a stand-in."""
        self.pin(*ends)
        self.sought = self.sought.with_stand_in([v for seen in ends for v in seen.verdicts])

    def mark(self, seen: Observation) -> Mark:
        return self.sought.mark(seen.verdicts)

    def detail(self, seen: Observation) -> str:
        return str(deciding_verdict(seen.verdicts, self.sought)) if seen.verdicts else seen.problem

    def reaches(self, point: Point, result: Mark, left: int) -> bool | None:
        """Take a step, and say whether its mark is `result`. An untestable step gives None."""
        seen = self.observe(point, left)
        self.pin(seen)
        return None if self.mark(seen) is Mark.UNTESTABLE else self.mark(seen) is result

    def _forget(self) -> None:
        """Delete the journal, because the user may change the build before the next search."""
        self.out.remove(JOURNAL)

    def dead_end(self, what: str, seen: Observation) -> CannotCheck:
        self._forget()
        why = self.detail(seen)
        if seen.verdicts and seen.verdicts[-1].status.failed:
            why = f"it gives {why}, not the {self.sought} that is sought"
        return CannotCheck(f"{what}, {seen.title}, cannot be tested: {why}")

    def finish(self, answer: Answer) -> Answer:
        observations, logs = self.journal.observations, self.journal.logs
        steps = tuple(
            BisectStep(
                o.at, o.title, self.mark(o), self.detail(o), round(o.seconds, 1), logs.get(key)
            )
            for key, o in observations.items()
        )
        shown = [v for o in observations.values() for v in o.verdicts if self.sought.shown_by(v)]
        examples = [s.example for v in shown for s in v.symptoms if s.name == self.sought.symptom]
        evidence = next((f"pattern {e.pattern}, {e}" for e in examples if e), "")
        answer = replace(
            answer.noting(self.sought.stand_in_note),
            test=self.experiment.test.name,
            mlir=self.experiment.test.mlir,
            steps=steps,
            symptom=str(self.sought) if self.sought.status else "none seen",
            evidence=evidence or (shown[0].stderr if shown else ""),
        )
        self.out.write(MARKDOWN, to_markdown(answer))
        self.out.write(JSON, to_json(answer))
        self._forget()
        return answer


@contextlib.contextmanager
def open_session(
    experiment: Experiment, out: Path, question: Sequence[object]
) -> Iterator[Session]:
    """Start a session, or resume the one in `out` if it had the same experiment and `question`."""
    with out_folder(out.absolute(), [JSON, MARKDOWN, JOURNAL], "bisect") as folder:
        try:
            yield Session(experiment, folder, question)
        except KeyboardInterrupt:
            say("The finished steps are kept: the same command goes on from here.")
            raise
