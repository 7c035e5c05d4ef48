"""Asks the runtime about the Vulkan device, so that its limits are not blamed on the compiler."""

import re
from dataclasses import dataclass
from functools import cache

from reducecheck.core.program import Program
from reducecheck.core.verdict import Stage
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import unsupported
from reducecheck.toolchain.iree.flags import QUESTION_SECONDS
from reducecheck.toolchain.iree.installation import Installation

_INSTALL = "for a software one, run: sudo apt-get install mesa-vulkan-drivers libvulkan1"
_FEATURES = {
    "f16": "shaderFloat16", "bf16": "shaderBFloat16Type", "f64": "shaderFloat64",
    "i8": "shaderInt8", "i16": "shaderInt16", "i64": "shaderInt64",
}  # fmt: skip
# How the names of a maker's architectures begin, by its PCI id.
_MAKERS = {
    0x1002: r"gfx|[rc]dna|rx\d|mi\d|w\d|v\d",
    0x10DE: r"sm_|pascal|volta|turing|ampere|ada|a100|rtx",
    0x13B5: r"valhall|mali",
    0x5143: r"adreno",
    0x106B: r"apple|m1",
}


@dataclass(frozen=True)
class Device:
    uri: str
    description: str  # as `iree-run-module --dump_devices` gives it

    @property
    def name(self) -> str:
        found = re.search(r"^#   (.*)", self.description, re.MULTILINE)
        return found[1] if found else self.uri

    def require_able(self, arch: str, program: Program) -> None:
        """Raise an `unsupported` fault if the device cannot be trusted with this code."""
        maker = re.search(r"vendor_id: (0x\w+)", self.description)
        own = _MAKERS.get(int(maker[1], 16), "(?!)") if maker else "(?!)"
        if arch and not re.match(f"vp_|{own}", arch):
            raise unsupported(f"it was only compiled: {self.name} is no {arch}", Stage.RUN)
        for tensor in (*program.arguments, *program.results):
            if f"{_FEATURES.get(tensor.dtype.name)}=no" in self.description:
                raise unsupported(f"the Vulkan device has no {tensor.dtype}", Stage.RUN)


@cache
def device_of(iree: Installation) -> Device:
    """Give the device that the toolchain is set to, or else the first."""
    finished = process.run([iree.runner, "--dump_devices=vulkan"], QUESTION_SECONDS)
    _, *parts = re.split(r"(?m)^# --device=(vulkan://\S*)$", finished.stdout)
    devices = list(map(Device, parts[::2], parts[1::2]))
    if not devices:
        said = " ".join(finished.stderr.strip().rpartition("\n")[2].split())[-200:]
        raise CannotCheck(
            f"this machine has no Vulkan device ({said or 'none is listed'}); {_INSTALL}"
        )
    for number, device in enumerate(devices):
        if iree.device in ("", "vulkan", "vulkan://", device.uri, f"vulkan://{number}"):
            return device
    raise BadInput(f"unknown --device {iree.device!r}; valid: {', '.join(d.uri for d in devices)}")
