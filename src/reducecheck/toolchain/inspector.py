"""Shows one program as it passes through a compiler."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.core.program import Program
from reducecheck.toolchain.snapshots import Snapshot, State


@dataclass(frozen=True)
class LlvmPass:
    """One run of a pass that LLVM can do without."""

    title: str
    unit: str  # the function, loop or module that it ran on


class Inspector(ABC):
    """Most methods compile the program again, and give what was printed even if that fails."""

    llvm_conversion: str  # the pass that converts to the LLVM dialect
    llvm_runner: str  # the pass or tool in which LLVM runs

    @property
    def executor(self) -> str:
        """Name what takes the compiler's code in place of LLVM, and may have faults of its own."""
        return ""

    @abstractmethod
    def as_read(self) -> str:
        """Give the program in generic form, before any pass."""

    @abstractmethod
    def timeline(self) -> list[State]:
        """Give the program after each pass that changes it, until it is in the LLVM dialect."""

    def import_timeline(self) -> list[State]:
        """Give the start of the timeline, until no front end's ops are left. It is much cheaper."""
        return []

    @abstractmethod
    def before(self, pass_name: str, whole_module: bool = True) -> list[Snapshot]:
        """Give the IR before each run of a pass: the whole module, or the op that it runs on."""

    @abstractmethod
    def failures(self) -> list[Snapshot]:
        """Give the IR that each failed pass left, the innermost pass first."""

    @abstractmethod
    def pass_events(self) -> list[Snapshot]:
        """Give the start and the end of every pass, without the IR."""

    @abstractmethod
    def passes_after(self, last: State) -> Sequence[str]:
        """Name the passes that still change the program after the end of its timeline."""

    @abstractmethod
    def on_generic_cpu(self, last: State) -> Program | None:
        """Retarget the end of the timeline so that LLVM picks other instructions, if it can."""

    @abstractmethod
    def without_nested_compile(self, pass_name: str) -> Program | None:
        """If this pass compiles and runs some ops, give a program that compiles them openly."""

    @abstractmethod
    def llvm_passes(self) -> list[LlvmPass]: ...

    @abstractmethod
    def with_llvm_passes(self, count: int) -> Program:
        """Make a program for which LLVM runs only the first `count` of `llvm_passes`."""

    @abstractmethod
    def command_line_name(self, run: LlvmPass) -> str: ...

    @abstractmethod
    def dumps(self) -> dict[str, bytes]:
        """Give the MLIR, LLVM IR and assembly of the dispatches by file name, as far as it gets."""

    @abstractmethod
    def in_custom_form(self, mlir: str) -> str | None:
        """Print a snapshot as people write MLIR, if the toolchain has a tool that reads it."""
