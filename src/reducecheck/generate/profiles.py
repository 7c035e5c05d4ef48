"""How a generated program is compiled: its target, a named set of flags, and further flags."""

from dataclasses import dataclass

from reducecheck.core.program import Config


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

    def config_for(self, f64: bool) -> Config:
        profile = PROFILES[self.profile]
        return Config(self.target, profile.flags + self.flags, profile.driver, f64)

    @property
    def emulation_cost(self) -> int:
        return 800 * self.target.startswith("aarch64")
