"""How a generated program is compiled: its target, a named set of flags, others, and a schedule."""

from dataclasses import dataclass

from reducecheck.core.program import Config, Program
from reducecheck.generate.schedules.named import Schedule


@dataclass(frozen=True)
class Profile:
    flags: tuple[str, ...] = ()
    driver: str = "local-sync"


PROFILES = {
    "default": Profile(),
    "O3": Profile(("--iree-opt-level=O3",)),
    "mask": Profile(("--iree-llvmcpu-vector-pproc-strategy=mask",)),
    "peel": Profile(("--iree-llvmcpu-vector-pproc-strategy=peel",)),
    "split-reduction": Profile(("--iree-dispatch-creation-enable-split-reduction",)),
    "data-tiling": Profile(("--iree-opt-data-tiling",)),
    "system-link": Profile(("--iree-llvmcpu-link-embedded=false",)),
    "local-task": Profile(driver="local-task"),
}


@dataclass(frozen=True, kw_only=True)
class Compiled:
    target: str = "host"
    profile: str = "default"
    flags: tuple[str, ...] = ()
    schedule: str = ""  # the name of the one that upstream MLIR applies

    def config_for(self, f64: bool) -> Config:
        """Give what programs must share to share a module. `scheduled` adds the transforms."""
        profile = PROFILES[self.profile]
        return Config(self.target, profile.flags + self.flags, profile.driver, f64)

    def scheduled(self, program: Program) -> Program:
        return Schedule.named(self.schedule).applied(program) if self.schedule else program

    @property
    def emulation_cost(self) -> int:
        return 800 * self.target.startswith(("aarch64", "riscv64"))
