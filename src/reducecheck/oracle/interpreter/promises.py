"""Says what a target and its flags promise about floats, where that is less than MLIR does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from reducecheck.ir.attributes import Attribute
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.registry import ATTRIBUTES
from reducecheck.oracle.interpreter.rounding import fastmath

_FAST_MIN_MAX = "iree-llvmcpu-use-fast-min-max-ops"
# These only pick one of their operands, and a maximum starts from an infinity or a NaN.
_OF_VALUES = {"nnan", "ninf"}
_PICKING = ("arith.max", "arith.min", "arith.cmpf")


@dataclass(frozen=True, eq=False)
class Promises:
    relaxed: bool = False  # maximumf and minimumf may behave as maxnumf and minnumf
    assumed: frozenset[str] = frozenset()  # fast-math flags that hold without being stated
    scope: tuple[str, ...] = ("",)  # how the names of the ops begin for which they hold
    # For a function of the math dialect, the fields of its `Approximation` that differ.
    errors: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    unchecked: str = ""  # what a pass on this target says nothing about

    def applied(self, op: Operation) -> Operation:
        takes_flags = (
            self.assumed
            and op.name.startswith(self.scope)
            and "fastmath" in ATTRIBUTES.get(op.name, ())
        )
        return _flagged(op, self) if takes_flags else op


@lru_cache(maxsize=4096)
def _flagged(op: Operation, promises: Promises) -> Operation:
    flags = fastmath(op) | promises.assumed - (
        _OF_VALUES if op.name.startswith(_PICKING) else set()
    )
    flags -= {"afn"} - fastmath(op) if op.name in promises.errors else set()
    text = Attribute(f"#arith.fastmath<{','.join(sorted(flags))}>")
    return replace(op, properties={**op.properties, "fastmath": text})


USUAL, _RELAXED = Promises(), Promises(relaxed=True)
# From "Precision and Operation of SPIR-V Instructions" in Vulkan's specification, for a shader that
# sets no float controls. `arcp` allows a division its 2.5 ulp. A function for which the
# specification gives a formula or 4,096 ulp gets the error of `afn`.
_EXP = {"ulps": 3, "scaled": 2, "expanded": True, "narrow_ulps": 3}
_LOG = {"ulps": 3, "absolute": 4, "expanded": True, "narrow_ulps": 3}
_WAVE = {"absolute": 4096, "scaled": 4096}
_VULKAN = Promises(
    assumed=frozenset(["nnan", "ninf", "nsz", "arcp", "afn"]),
    errors={
        "math.exp": _EXP, "math.exp2": _EXP, "math.log": _LOG, "math.log2": _LOG,
        "math.rsqrt": {"ulps": 2}, "math.sqrt": {"ulps": 5}, "math.sin": _WAVE, "math.cos": _WAVE,
    },
    unchecked="Vulkan promises nothing for NaN, infinities or the sign of zero, so no result that "
    "depends on them was checked",
)  # fmt: skip


# Its virtual machine defines a maximum by C's fmax, which may return either of two zeros.
_VMVX = Promises(
    assumed=frozenset(["nsz"]), scope=("arith.max", "arith.min"),
    unchecked="vmvx does not order the two zeros, so their sign in a maximum was not checked",
)  # fmt: skip


def promises_of(flags: Sequence[str] = (), target: str = "") -> Promises:
    if own := {"vulkan": _VULKAN, "vmvx": _VMVX}.get(target.partition(":")[0]):
        return own
    settings = [flag.lstrip("-").partition("=") for flag in flags]
    values = [value for name, _, value in settings if name == _FAST_MIN_MAX]
    return _RELAXED if values and values[-1].lower() not in ("false", "0") else USUAL


def unchecked_on(targets: Iterable[str]) -> tuple[str, ...]:
    """Give the notes for a report."""
    return tuple(filter(None, dict.fromkeys(promises_of((), own).unchecked for own in targets)))
