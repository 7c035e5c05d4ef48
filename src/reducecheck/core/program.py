"""A program: the one thing that is compiled, run, judged and shrunk."""

from dataclasses import dataclass
from pathlib import Path

from reducecheck.core.dtypes import Tensor


@dataclass(frozen=True)
class Config:
    """How a module is compiled and run. Programs with equal configs can share a module."""

    target: str = "host"
    flags: tuple[str, ...] = ()
    driver: str = "local-sync"
    f64: bool = False  # the program has f64 values, which IREE demotes unless told not to
    schedule: str = ""  # a module of transform ops, which upstream MLIR applies first
    pipeline: str = ""  # the passes that it runs next, as for `mlir-opt --pass-pipeline`
    must_apply: bool = False  # a pipeline that changes nothing leaves the program unchecked

    @property
    def key(self) -> str:
        """Spell it for a hash. Journals store such hashes, so a new field counts only if set."""
        names = ("target", "flags", "driver", "f64")
        first = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"Config({first}){self.schedule}{self.pipeline}"


@dataclass(frozen=True)
class Archive:
    """A file of weights that a module loads when it starts. `str` is its `--parameters` value."""

    path: Path
    scope: str = ""

    def __str__(self) -> str:
        return f"{self.scope}={self.path}" if self.scope else str(self.path)


@dataclass(frozen=True)
class Program:
    """A module of MLIR, the function in it that is called, and how the module is compiled."""

    mlir: str
    function: str
    arguments: tuple[Tensor, ...] = ()
    results: tuple[Tensor, ...] = ()
    config: Config = Config()
    # The arguments must be unchanged after a call, so they are read back behind the results.
    echo: bool = False
    # The same function in linalg, for the oracle to read in place of `mlir`. With it, the golden
    # of a program in a front end's dialect does not pass through the importer under test.
    reference: str = ""
    archives: tuple[Archive, ...] = ()

    @property
    def keeps_state(self) -> bool:
        """Whether a call may change what the next one returns. Text of any release can tell."""
        return any(name in self.mlir for name in ("util.global.store", "ml_program.global_store"))
