"""Reads the catalogue of faults in mlir_cases/faults/. No verdict depends on it.

An entry's keys are the fields of `CataloguedFault`. It names a failure that has one of its signs. A
kernel is matched as it is, and any other program by the case that it was cut down to.
"""

import fnmatch
from collections.abc import Sequence
from functools import cache
from typing import Literal

from reducecheck.core.verdict import Status, Verdict
from reducecheck.errors import require_one_of
from reducecheck.resources import MLIR_CASES
from reducecheck.tables import Several, Table
from reducecheck.toolchain.releases.versions import release_key

Kind = Literal["miscompile", "crash", "compile error", "deliberate", "not promised"]
_MOST_CANDIDATES = 6


class Sign(Table):
    """One way in which a fault shows. Its texts are globs."""

    status: Status
    symptoms: Several[str] = ("*",)  # every symptom must be one of these
    passes: Several[str] = ()  # the guilty pass is one of these; none if the symptom says enough
    # One of these holds. Each is some features joined by ` & `, as `features_of` spells them.
    has: Several[str] = ("*",)

    def could_be(self, verdict: Verdict) -> bool:
        return verdict.status is self.status and all(
            any(fnmatch.fnmatchcase(own.name, glob) for glob in self.symptoms)
            for own in verdict.symptoms
        )

    def fit(self, features: Sequence[str]) -> int:
        """Give the number of features that it asks for and finds, or 0 if some are missing."""
        asked = (own.split(" & ") for own in self.has)
        found = (own for own in asked if all(fnmatch.filter(features, glob) for glob in own))
        return max(map(len, found), default=0)

    def blames(self, passes: Sequence[str]) -> bool:
        """Of a long range only the first counts, since what it leaves is already not right."""
        suspects = passes if len(passes) <= _MOST_CANDIDATES else passes[:1]
        return not self.passes or any(fnmatch.filter(suspects, glob) for glob in self.passes)


def _order(product: str, release: str) -> tuple[object, ...]:
    return release_key(release) if product == "IREE" else (int(release.partition(".")[0]),)


class CataloguedFault(Table):
    """One cause."""

    summary: str
    kind: Kind
    project: str
    rule: str  # of the specification, which it breaks
    witness: Several[str]  # a kernel id, or a file beside the entry; a second is for upstream MLIR
    bad: Several[str]  # toolchains on which the witness was seen to fail, such as "IREE 3.12.0"
    good: Several[str] = ()
    report: str  # a link, or "no report found"
    workaround: str = ""
    cure: str = ""  # the flag or the kernel id with which a test runs the workaround
    sign: tuple[Sign, ...]

    def releases(self, product: str, side: Sequence[str]) -> list[str]:
        own = (name.removeprefix(f"{product} ") for name in side if name.startswith(product))
        return sorted(own, key=lambda release: _order(product, release))

    def fixed_in(self, product: str) -> str:
        """Give the first release that was seen to be good after the last bad one, if any."""
        bad, good = self.releases(product, self.bad), self.releases(product, self.good)
        later = (own for own in good if bad and _order(product, own) > _order(product, bad[-1]))
        return next(later, "")

    def is_fixed_in(self, product: str, release: str | None) -> bool:
        """A build from source counts as newer than every release."""
        fixed = self.fixed_in(product)
        return bool(fixed) and (not release or _order(product, fixed) <= _order(product, release))

    def is_live_in(self, product: str, release: str | None) -> bool:
        bad = self.releases(product, self.bad)
        if not bad or self.is_fixed_in(product, release):
            return False
        if release is None:
            return True
        at, good = _order(product, release), self.releases(product, self.good)
        return not any(at <= _order(product, own) < _order(product, bad[0]) for own in good)

    def witness_for(self, product: str) -> str:
        return self.witness[0 if product == "IREE" else -1]

    def facts(self, name: str, product: str) -> tuple[str, ...]:
        """Give the lines that a finding gets."""
        fixed = self.fixed_in(product)
        lines = (
            f"known fault {name} ({self.kind}): {self.summary}", f"report: {self.report}",
            fixed and f"it is fixed in {product} {fixed}",
            self.workaround and f"workaround: {self.workaround}",
        )  # fmt: skip
        return tuple(filter(None, lines))


class _File(Table):
    fault: dict[str, CataloguedFault]


@cache
def catalogue() -> dict[str, CataloguedFault]:
    files = sorted((MLIR_CASES / "faults").glob("*.toml"))
    return {name: own for file in files for name, own in _File.read(file).fault.items()}


def fault_named(name: str) -> CataloguedFault:
    require_one_of("fault", name, catalogue())
    return catalogue()[name]
