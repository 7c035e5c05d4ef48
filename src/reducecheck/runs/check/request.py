"""What a check is asked to do."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.program import Archive, Config
from reducecheck.engine.job import Settings
from reducecheck.errors import BadInput
from reducecheck.generate.grammar import check_name
from reducecheck.load.collections import Given
from reducecheck.load.tensors import file_of
from reducecheck.triage.name.known import Entry


@dataclass(frozen=True)
class CheckRequest:
    mlir: str | Path
    function: str | None
    inputs: tuple[Given, ...]
    expected: tuple[Given, ...]
    against: str | None
    rtol: float | None
    atol: float | None
    config: Config
    settings: Settings
    out: Path | None
    shrink: bool
    archives: tuple[Archive, ...] = ()
    strict: bool = False
    further_targets: tuple[str, ...] = ()  # beside that of `config`
    known: tuple[Entry, ...] = ()

    def __post_init__(self) -> None:
        if self.expected and self.against is not None:
            raise BadInput("--expected and --against each name the reference; pass one of them")
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if value is not None and not 0 <= value < math.inf:
                raise BadInput(f"bad --{name} {value}; valid: a finite number from 0")
        for config in self.configs:
            check_name("target", config.target)
        for flag in self.config.flags:
            check_name("flag", flag)

    @property
    def configs(self) -> list[Config]:
        return [self.config, *(replace(self.config, target=own) for own in self.further_targets)]

    @property
    def has_reference(self) -> bool:
        return bool(self.expected) or self.against is not None

    @property
    def has_tolerance(self) -> bool:
        return self.rtol is not None or self.atol is not None

    @property
    def files(self) -> list[Path]:
        """The files that it reads."""
        named = (file_of(t) if isinstance(t, str) else t for t in self.inputs + self.expected)
        weights = (archive.path for archive in self.archives)
        return [path for path in (self.mlir, *named, *weights) if isinstance(path, Path)]
