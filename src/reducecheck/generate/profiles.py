"""Named sets of compiler flags, and the runtime driver that goes with each."""

from dataclasses import dataclass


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
