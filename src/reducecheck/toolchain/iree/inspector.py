"""Has iree-compile print the IR between its passes, and between those of its LLVM."""

import contextlib
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reducecheck.core.program import Program
from reducecheck.errors import CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.inspector import Inspector, LlvmPass
from reducecheck.toolchain.interface import SOURCE_NAME, Phase
from reducecheck.toolchain.iree import vulkan
from reducecheck.toolchain.iree.compiler import STAGES, compile_file, flags_for, starting_at
from reducecheck.toolchain.iree.flags import known_flags
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.iree.layouts import with_one_layout
from reducecheck.toolchain.iree.targets import VULKAN, find_target
from reducecheck.toolchain.snapshots import Snapshot, State, parse_snapshots, states_in

TO_LLVM = "iree-convert-to-llvm"
_CHANGES = ("--mlir-print-ir-after-all", "--mlir-print-ir-after-change")
# This pass adds the copies that let stream ops overwrite their tied operands, as they do after it.
_COPY_ON_WRITE = "iree-stream-materialize-copy-on-write"
_RUNNING = re.compile(r"^BISECT: running pass \(\d+\) (.*?) on (.*)", re.MULTILINE)
_FRONT_END = re.compile(r"\b(?:torch|stablehlo|chlo|tosa)\.")
_NO_FOLDING = "--iree-opt-const-eval=false"
_EVERY_PASS = 2**30
_CPU = re.compile(r'\bcpu = "[^"]*", cpu_features = "[^"]*"')


@dataclass(frozen=True)
class IreeInspector(Inspector):
    iree: Installation
    program: Program
    timeout: float
    llvm_conversion = TO_LLVM
    llvm_runner = "iree-hal-serialize-target-executables"

    @property
    def executor(self) -> str:
        target = find_target(self.iree, self.program.config.target)
        if target and target.arch == VULKAN:
            return f"the Vulkan driver, {vulkan.device_of(self.iree).name}"
        return "the runtime's virtual machine" if target and target.backend else ""

    def _log(self, *flags: str) -> str:
        """Compile with more flags, and give all that the compiler prints, whatever comes of it."""
        with process.shell_safe_scratch() as folder, tempfile.TemporaryFile(dir=folder) as log:
            (folder / SOURCE_NAME).write_text(self.program.mlir, encoding="utf-8")
            command = [self.iree.compiler, folder / SOURCE_NAME, "-o", folder / "out"]
            options = [*flags_for(self.iree, self.program.config), *flags]
            env = {"TMPDIR": str(folder), "LLVM_DISABLE_SYMBOLIZATION": "1"}
            whole = [*map(str, command), *options, "--mlir-disable-threading"]
            process.run(whole, self.timeout, env=env, log=log)
            log.seek(0)
            return log.read().decode(errors="replace")

    def _snapshots(self, *flags: str, whole_module: bool = True) -> list[Snapshot]:
        form = ["--mlir-print-op-generic", *["--mlir-print-ir-module-scope"] * whole_module]
        # Aliases take time to find, but without them the data of resources is left out.
        if not whole_module or "dense_resource" not in self.program.mlir:
            form.append("--mlir-print-local-scope")
        return parse_snapshots(self._log(*form, *flags))

    def _headers(self, *flags: str) -> list[Snapshot]:
        """Take snapshots for their names alone, with as little IR as the release can print."""
        brief = ["--mlir-print-local-scope", "--mlir-elide-elementsattrs-if-larger=1"]
        if "mlir-print-skip-regions" in known_flags(self.iree):
            brief.append("--mlir-print-skip-regions")
        return parse_snapshots(self._log(*brief, *flags))

    def as_read(self) -> str:
        snapshots = self._snapshots("--mlir-print-ir-before-all", "--compile-to=input")
        return snapshots[0].mlir if snapshots else ""

    def timeline(self) -> list[State]:
        return self._timeline(Phase.LLVM)

    def import_timeline(self) -> list[State]:
        return self._timeline(Phase.LINALG) if _FRONT_END.search(self.program.mlir) else []

    def _timeline(self, until: Phase) -> list[State]:
        flags = [*_CHANGES, f"--compile-to={STAGES[until]}"]
        # The program has compiled, so verifying it would only take time.
        quick = [*flags, "--verify=false", f"--mlir-print-ir-before={_COPY_ON_WRITE}"]
        states = states_in(self._snapshots(*quick) or self._snapshots(*flags))
        reordered = with_one_layout([state.mlir for state in states])
        return [replace(states[at], mlir=mlir) for at, mlir in reordered]

    def before(self, pass_name: str, whole_module: bool = True) -> list[Snapshot]:
        return self._snapshots(f"--mlir-print-ir-before={pass_name}", whole_module=whole_module)

    def failures(self) -> list[Snapshot]:
        return self._snapshots("--mlir-print-ir-after-failure")

    def pass_events(self) -> list[Snapshot]:
        return self._headers("--mlir-print-ir-before-all", "--mlir-print-ir-after-all")

    def _resumed(self, mlir: str) -> Program:
        return replace(self.program, mlir=mlir, config=starting_at(self.program.config, Phase.LLVM))

    def passes_after(self, last: State) -> Sequence[str]:
        later = replace(self, program=self._resumed(last.mlir))._headers(*_CHANGES)
        return list(dict.fromkeys(snapshot.name for snapshot in later))

    def on_generic_cpu(self, last: State) -> Program | None:
        generic = _CPU.sub('cpu = "generic", cpu_features = ""', last.mlir)
        return self._resumed(generic) if generic != last.mlir else None

    def without_nested_compile(self, pass_name: str) -> Program | None:
        config = self.program.config
        if pass_name != "iree-consteval-jit-globals" or _NO_FOLDING in config.flags:
            return None
        return replace(self.program, config=replace(config, flags=(*config.flags, _NO_FOLDING)))

    def llvm_passes(self) -> list[LlvmPass]:
        log = self._log(f"--opt-bisect-limit={_EVERY_PASS}")
        return [LlvmPass(title, unit) for title, unit in _RUNNING.findall(log)]

    def with_llvm_passes(self, count: int) -> Program:
        config = self.program.config
        flags = (*config.flags, f"--opt-bisect-limit={count}")
        return replace(self.program, config=replace(config, flags=flags))

    def command_line_name(self, run: LlvmPass) -> str:
        """The back end gives its passes titles, and their names only where it prints their IR."""
        function = re.fullmatch(r"function \((.*)\)", run.unit)
        if not function:
            return run.title
        log = self._log("--print-after-all", f"--filter-print-funcs={function[1]}")
        found = re.search(rf"IR Dump After {re.escape(run.title)} \(([\w-]+)\)", log)
        return found[1] if found else run.title

    def dumps(self) -> dict[str, bytes]:
        with process.scratch() as folder:
            source, into, config = folder / SOURCE_NAME, folder / "dumps", self.program.config
            source.write_text(self.program.mlir, encoding="utf-8")
            into.mkdir()
            kinds = ("sources", "intermediates")
            flags = [f"--iree-hal-dump-executable-{kind}-to={into}" for kind in kinds]
            with contextlib.suppress(Fault):
                compile_file(self.iree, source, config, into / "case.vmfb", self.timeout, flags)
            texts = {
                file.name: file.read_bytes().replace(f"{folder}/".encode(), b"")
                for pattern in ("*.mlir", "*.optimized.ll", "*.codegen.ll", "*.s")
                for file in sorted(into.glob(pattern))
            }
            if any(name.endswith(".ll") for name in texts):
                return texts
            # Old releases write LLVM IR only as bitcode.
            return texts | {file.name: file.read_bytes() for file in into.glob("*.optimized.bc")}

    def in_custom_form(self, mlir: str) -> str | None:
        with process.scratch() as folder:
            (folder / "in.mlir").write_text(mlir, encoding="utf-8")
            command = [str(self.iree.opt), "in.mlir", "-o", "out.mlir", "--mlir-disable-threading"]
            finished = process.run(command, self.timeout, folder)
            return (folder / "out.mlir").read_text("utf-8") if finished.code == 0 else None


def from_vhlo(iree: Installation, artifact: str | bytes, timeout: float) -> str:
    """Only iree-compile has the passes for it, so it prints the IR before the first of its own."""
    with process.scratch() as folder, (folder / "log").open("w+b") as log:
        (folder / "in").write_bytes(artifact.encode() if isinstance(artifact, str) else artifact)
        flags = ["--iree-input-type=stablehlo", "--compile-to=input", "--mlir-disable-threading"]
        flags += ["--mlir-print-ir-before=iree-stablehlo-canonicalize", "--mlir-print-op-generic"]
        flags += ["--mlir-print-ir-module-scope", "--mlir-print-local-scope"]
        process.run([iree.compiler, "in", *flags, "-o", "out"], timeout, folder, log=log)
        said = (folder / "log").read_text("utf-8", "replace")
    if not (snapshots := parse_snapshots(said)):
        raise CannotCheck(f"IREE {iree.version} cannot read the artifact: {said[:300]}")
    return snapshots[0].mlir
