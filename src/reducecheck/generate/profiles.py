"""How a generated program is compiled: its target, a named set of flags, others, and a schedule."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.core.program import Config, Program
from reducecheck.generate.schedules.named import Schedule
from reducecheck.resources import MLIR_CASES


@dataclass(frozen=True)
class Profile:
    flags: Sequence[str] = ()
    driver: str = Config.driver


_TABLES = tomllib.loads((MLIR_CASES / "profiles.toml").read_text(encoding="utf-8"))
PROFILES = {name: Profile(**table) for name, table in _TABLES.items()}


@dataclass(frozen=True, kw_only=True)
class Compiled:
    target: str = "host"
    profile: str = "default"
    flags: tuple[str, ...] = ()
    schedule: str = ""  # the name of the one that upstream MLIR applies

    def config_for(self, f64: bool) -> Config:
        """Give what programs must share to share a module. `scheduled` adds the transforms."""
        profile = PROFILES[self.profile]
        return Config(self.target, (*profile.flags, *self.flags), profile.driver, f64)

    def scheduled(self, program: Program) -> Program:
        return Schedule.named(self.schedule).applied(program) if self.schedule else program

    @property
    def emulation_cost(self) -> int:
        return 800 * self.target.startswith(("aarch64", "riscv64"))
