"""Runs mutants through reducecheck's public functions, and scores them."""

import contextlib
import random
import re
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, partial
from unittest import mock

from mutation.subjects import CHECK, SWEEP, TARGET
from mutation.toolchain import Mutator, NotPlanted
from reducecheck import ReducecheckError
from reducecheck.triage.name import recognise

_SUBJECTS = {subject.name: subject for subject in (*SWEEP, *CHECK)}


class Fate(StrEnum):
    REJECTED = "rejected"
    SURVIVED = "survived"
    ERROR = "error"  # of the suite, or a false alarm on the unmutated program


_FATES = {"mismatch": Fate.REJECTED, "pass": Fate.SURVIVED, "unsupported": Fate.SURVIVED}


@dataclass(frozen=True)
class Compiler:
    """What the faults are planted in."""

    mlir: str | None = None  # a version of upstream MLIR, in place of IREE
    target: str = TARGET
    # Whether a mutant is also held against the catalogue, which must not name it. That shrinks and
    # blames it after the verdict, and takes several times as long.
    naming: bool = field(default=False, compare=False)

    def options(self, tools):
        if self.mlir:
            return {"mlir_tools": tools, "schedule": "plain", "target": "host"}
        return {"iree": tools, "target": self.target}


USUAL = Compiler()


@dataclass(frozen=True)
class Outcome:
    mutant: str
    fate: Fate
    detail: str = ""

    def __str__(self):
        return f"{self.fate}: {self.mutant}: {self.detail}"


def mutants(pattern="", sample=None, seed=0):
    """List the names that match. A sample has so many for each of `sweep` and `check`."""
    chosen = []
    for subjects in (SWEEP, CHECK):
        names = (f"{own.name}/{fault.name}" for own in subjects for fault in own.faults)
        names = [name for name in names if re.search(pattern, name)]
        drawn = random.Random(seed).sample(names, min(sample or len(names), len(names)))
        chosen += [name for name in names if name in drawn]
    return chosen


@cache
def _mutator(folder, mlir):
    """One for each process, since reducecheck asks each toolchain about itself only once."""
    return Mutator(tempfile.mkdtemp(dir=folder), f"{folder}/cache", mlir)


def _status(subject, fault, folder, compiler, loud=False):
    """Give the status of the program with one fault or none, and what was said of it."""
    planting = _mutator(folder, compiler.mlir).planting(subject.faults, fault, loud)
    unnamed = mock.patch.object(recognise, "catalogue", dict)
    try:
        with (
            planting as tools,
            unnamed if fault and not compiler.naming else contextlib.nullcontext(),
        ):
            try:
                report = subject.run(**compiler.options(tools))
            except ReducecheckError as error:
                return "unsupported", str(error)
    except NotPlanted as error:
        return "not planted", str(error)
    (result,) = report.results
    if named := [finding.fault for finding in report.findings if finding.fault]:
        return "named", f"it is taken for {named[0]}"
    return str(result.status), "; ".join(f.title for f in report.findings) or report.headline()


def fate_of(subject, fault, folder, compiler=USUAL):
    """Give the fate of one mutant, and the reason."""
    status, said = _status(subject, fault, folder, compiler)
    fate = _FATES.get(status, Fate.ERROR)
    if (
        fate is Fate.SURVIVED
        and _status(subject, fault, folder, compiler, loud=True)[0] != "mismatch"
    ):
        return Fate.ERROR, "it is not shown to act: a glaring value in its place is not seen either"
    return fate, said


def _outcomes(folder, compiler, name, chosen):
    subject = _SUBJECTS[name]
    status, said = _status(subject, None, folder, compiler)
    if compiler != USUAL and status in ("unsupported", "not planted", "named"):
        return []  # this compiler lacks one of its ops or types, or has a catalogued fault in it
    if status != "pass":
        said = f"the unmutated program does not pass: {status}: {said}"
        return [Outcome(f"{name}/{own}", Fate.ERROR, said) for own in chosen]
    faults = (fault for fault in subject.faults if fault.name in chosen)
    return [
        Outcome(f"{name}/{own.name}", *fate_of(subject, own, folder, compiler)) for own in faults
    ]


def run(names, folder, jobs=1, compiler=USUAL):
    """Yield the outcome of each mutant. Compiled modules are kept in `folder`."""
    chosen = {}
    for subject, _, fault in (name.rpartition("/") for name in names):
        chosen.setdefault(subject, []).append(fault)
    with ProcessPoolExecutor(jobs) as pool:
        each = pool.map if jobs > 1 else map
        for outcomes in each(partial(_outcomes, str(folder), compiler), chosen, chosen.values()):
            yield from outcomes


@dataclass
class Score:
    outcomes: list[Outcome] = field(default_factory=list)

    def having(self, fate):
        return [outcome for outcome in self.outcomes if outcome.fate is fate]

    @property
    def share(self):
        return len(self.having(Fate.REJECTED)) / len(self.outcomes)

    def __str__(self):
        counts = Counter(outcome.fate for outcome in self.outcomes)
        return (
            f"{counts[Fate.REJECTED]} of {len(self.outcomes)} rejected ({self.share:.1%}), "
            f"{counts[Fate.SURVIVED]} survived, {counts[Fate.ERROR]} errors"
        )
