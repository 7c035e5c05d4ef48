"""Defines a toolchain, which compiles a program for a target, loads it and calls it.

Callers never ask which toolchain they have. A step that fails raises a `Fault`, and one that the
toolchain cannot do at all raises a `Fault` whose status is `unsupported`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, Flag, auto
from pathlib import Path
from typing import ClassVar

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Verdict
from reducecheck.toolchain.inspector import Inspector

SOURCE_NAME = "case.mlir"  # the file that a compiler is given, and that its diagnostics name

# Takes stacks of arguments, the number of calls and one call's output types. Gives stacks of
# outputs. If the program has `echo`, they end with the arguments as they are after the call.
# A stack that is broadcast over the calls is not expanded, but each call gets its own copy.
Call = Callable[[Sequence[Array], int, Sequence[Tensor]], list[Array]]


class Skip(Flag):
    """Work that a compile may leave out to save time. None of it changes a dispatch's code."""

    NOTHING = 0
    STACK_NAMES = auto()  # in the stack of a crash
    DEBUG_SYMBOLS = auto()
    HOST_OPTIMISATION = auto()  # of the code that runs between the dispatches
    VERIFIER = auto()
    # A program that does not compile may raise its Fault only when it is called.
    FAILING_PROGRAMS = auto()


class Phase(Enum):
    """How far a program has been compiled."""

    SOURCE = auto()
    LINALG = auto()  # the importers have lowered the front ends' dialects
    DISPATCHES = auto()  # the dispatches are formed
    LLVM = auto()  # the dispatches are in the LLVM dialect


@dataclass(frozen=True)
class LitTest:
    """What a lit test needs, beside a function and its `main`, to compile it as a toolchain did."""

    tag: str  # the function gets this as its `transform.target_tag`
    modules: str  # of transform ops
    transforms: Sequence[str]  # passes
    lowering: Sequence[str]  # the passes that follow, if the test is to be run


@dataclass(frozen=True)
class Reproduction:
    """The way to show a failure with a toolchain's own tools, from inside a bundle."""

    files: Mapping[str, str]  # repro.sh, and any other text that it reads, by name
    commands: Sequence[str]  # the same steps, for a person to paste into a shell
    commands_need_files: bool  # they read more than the program
    lit: LitTest | None = None  # if LLVM's own tools are all that it takes


def tensor_file(stem: str, type_: Tensor) -> str:
    """Name the file of a tensor. A .npy file states its shape, but cannot hold bf16."""
    return f"{stem}.bin" if type_.dtype.name == "bf16" else f"{stem}.npy"


class Targets(ABC):
    """Says which targets a toolchain has, and which other ones are worth trying."""

    @abstractmethod
    def knows(self, target: str) -> bool: ...

    @abstractmethod
    def require(self, target: str) -> None:
        """Raise BadInput, with the valid names, if the target is misspelt."""

    @abstractmethod
    def portable(self, target: str) -> list[str]:
        """If `target` depends on this machine, list those that do not, the commonest first."""

    @abstractmethod
    def exact(self, target: str) -> str:
        """Give a name that means on every machine what `target` means here, or else `target`."""

    @abstractmethod
    def alternatives(self, config: Config) -> Iterator[tuple[str, Config]]:
        """Yield the changes that may avoid a fault, each with the option that a user would add."""


class UpstreamPasses(ABC):
    """Runs the passes of the upstream MLIR that a toolchain was built from."""

    @abstractmethod
    def apply(self, mlir: str, passes: Sequence[str], lower_vectors: bool) -> None:
        """Raise the Fault that the passes end in, if any."""

    @abstractmethod
    def run_main(self, mlir: str, passes: Sequence[str]) -> int:
        """Apply the passes, lower what they leave, and give the result of `@main`."""


class Toolchain(ABC):
    """A compiler and the runtime that belongs to it. It is a value that can be pickled."""

    product: ClassVar[str]  # such as IREE
    option: ClassVar[str]  # the option of the command line that takes `spec`
    takes_schedules: ClassVar[bool]  # it applies the schedule and the pipeline of a config
    forms_dispatches: ClassVar[bool]
    spec: str  # a release, a folder as the user gave it, or empty for the installed one
    release: str | None  # None for a source build
    banner: str  # what the compiler prints as its version
    device: str = ""  # the URI of the one to run on, if the user has named one

    @property
    @abstractmethod
    def version(self) -> str: ...

    @property
    def title(self) -> str:
        return f"{self.product} {self.version}"

    @property
    @abstractmethod
    def commit(self) -> str | None: ...

    @abstractmethod
    def identity(self) -> str | None:
        """Hash the code of the tools. A wrapper script could run anything, so it gives None."""

    @abstractmethod
    def is_same(self, other: "Toolchain") -> bool:
        """Tell whether two toolchains run the same code, wherever they are installed."""

    @abstractmethod
    def published(self) -> "Toolchain":
        """Find the published release that it claims to be, and install that if need be."""

    @property
    @abstractmethod
    def targets(self) -> Targets: ...

    # Compiling and calling

    @abstractmethod
    def compile(
        self, programs: Sequence[Program], module: Path, timeout: float, skip: Skip
    ) -> None:
        """Write one module of programs whose configs differ only in schedule and pipeline.

        The module's folder may be used for other files too.
        """

    @abstractmethod
    def settings(self, config: Config, skip: Skip) -> list[str] | None:
        """List all else that the result of `compile` depends on, or None if that is unknown."""

    @abstractmethod
    def require_valid(self, config: Config, timeout: float) -> None:
        """Raise BadInput, naming the option, if the config fails on a trivial program too."""

    @abstractmethod
    def simpler(self, config: Config, timeout: float) -> Iterator[Config]:
        """Propose the config with less in its schedule or its pipeline, the boldest first."""

    @abstractmethod
    def load(
        self, module: Path, programs: Sequence[Program], timeout: float
    ) -> AbstractContextManager[list[Call]]:
        """Load a module once, in another process, and give a `Call` for each program in it.

        A call that raises a Fault ends that process, so the module must then be loaded again.
        """

    @abstractmethod
    def on_device(self, uri: str) -> "Toolchain":
        """Give the same toolchain, set to run on a device. Raises BadInput for a bad URI."""

    @abstractmethod
    def standalone(self) -> "Toolchain":
        """Give the same toolchain, set to start its runner for each call as a bundle does."""

    # Looking inside

    @abstractmethod
    def lowered(
        self, source: str | bytes, config: Config, phase: Phase, timeout: float,
        locations: bool = False, file: str = SOURCE_NAME,
    ) -> str:  # fmt: skip
        """Compile as far as `phase`, and give the generic form. Locations will name `file`."""

    @abstractmethod
    def start_of(self, config: Config) -> Phase:
        """Tell at which phase a config takes its programs to be."""

    @abstractmethod
    def starting_at(self, config: Config, phase: Phase) -> Config: ...

    @abstractmethod
    def changes_meaning(self, config: Config) -> bool:
        """Tell whether a flag makes the importers change a program, such as by demoting a type."""

    @abstractmethod
    def import_onnx(self, model: Path, timeout: float) -> str: ...

    @abstractmethod
    def import_portable(self, artifact: str | bytes, timeout: float) -> str:
        """Turn the versioned ops of a portable artifact into StableHLO."""

    @abstractmethod
    def inspect(self, program: Program, timeout: float) -> Inspector: ...

    @abstractmethod
    def trace(
        self, program: Program, arguments: Sequence[Array], timeout: float
    ) -> Iterator[tuple[str, list[Array]]]:
        """Make one call, and yield the name and the rough, flat results of each dispatch."""

    # Reproducing

    @abstractmethod
    def reproduction(
        self, program: Program, inputs: Mapping[str, Array], outputs: Sequence[Tensor],
        failure: Verdict, timeout: float,
    ) -> Reproduction:  # fmt: skip
        """Write the steps of one failing call. `inputs` has its arguments by their files."""

    @abstractmethod
    def upstream_passes(self, target: str, timeout: float) -> UpstreamPasses: ...
