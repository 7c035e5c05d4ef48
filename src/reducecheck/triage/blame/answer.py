"""Holds what a search for the guilty pass found, and writes its files."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.report import counted
from reducecheck.files import write_whole
from reducecheck.report.store import FORMAT
from reducecheck.toolchain.inspector import Inspector
from reducecheck.triage.blame.difference import difference

FILES = ("blame.json", "before.mlir", "after.mlir")
_LISTED = 4  # passes of a range that are named in a sentence


@dataclass(frozen=True)
class Listings:
    """What LLVM makes of the program without one of its passes, and with it."""

    suffix: str  # .ll or .s
    before: str
    after: str


@dataclass(frozen=True)
class Blame:
    passes: tuple[str, ...]  # the guilty one; or every candidate, in order; or none
    reason: str  # what the pass does wrong; or why there are several, or none
    before: str = ""  # the last MLIR that is right, in generic form
    after: str = ""  # the first MLIR that is wrong, or what a failed pass left
    symbol: str = ""  # the function that the pass ran on
    # The pass is LLVM's. `before` and `after` then lie around the conversion to the LLVM dialect.
    in_llvm: bool = False
    listings: Listings | None = None

    @property
    def outcome(self) -> str:
        return "none" if not self.passes else "found" if len(self.passes) == 1 else "range"

    @property
    def summary(self) -> str:
        if not self.passes:
            return f"no pass could be blamed: {self.reason}"
        if len(self.passes) == 1:
            return f"guilty pass: {self.passes[0]} ({self.reason})"
        names = ", ".join(self.passes)
        if len(self.passes) > _LISTED:
            names = f"from {self.passes[0]} to {self.passes[-1]}"
        count = counted(len(self.passes), "candidate")
        return f"the guilty pass is one of {count}: {names} ({self.reason})"

    @property
    def difference(self) -> str:
        """Give what the pass changed, as a unified diff."""
        sides = self.listings if self.in_llvm else self
        return (
            difference(sides.before, sides.after) if self.passes and sides and sides.after else ""
        )

    def readable(self, inspector: Inspector) -> "Blame":
        """Give the same answer with its IR in custom form, on both sides or on neither."""
        before, after = (own and inspector.in_custom_form(own) for own in (self.before, self.after))
        return (
            self if before is None or after is None else replace(self, before=before, after=after)
        )

    def write(self, folder: Path) -> None:
        record = {
            "format": FORMAT, "outcome": self.outcome, "passes": self.passes,
            "reason": self.reason, "function": self.symbol or None,
        }  # fmt: skip
        files = {"blame.json": json.dumps(record, indent=1) + "\n"}
        if self.passes:
            files["before.mlir"] = self.before or "// The compiler printed no IR here.\n"
            files["after.mlir"] = self.after or "// The compiler printed no IR here.\n"
        if self.listings:
            files[f"before{self.listings.suffix}"] = self.listings.before
            files[f"after{self.listings.suffix}"] = self.listings.after
        for name, text in files.items():
            write_whole(folder / name, text)
