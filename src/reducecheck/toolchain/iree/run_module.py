"""Calls functions through iree-run-module, natively or under qemu. The bindings are quicker.

The tool makes one call a process and cannot show an argument after the call. A small second module,
the driver, cures both: it imports the function, calls it many times, and returns the arguments too.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.program import Archive, Config
from reducecheck.core.verdict import Stage, Status
from reducecheck.resources import templates_in
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.interface import tensor_file
from reducecheck.toolchain.iree.compiler import compile_file
from reducecheck.toolchain.iree.diagnostics import DIAGNOSTICS
from reducecheck.toolchain.iree.installation import Installation

_TEMPLATES = templates_in(Path(__file__).parent / "templates")
_DRIVER_CALLS = 48
_DRIVER_COST = 0.4  # seconds to compile one, roughly


def driver_source(function: str, arguments: int, results: int, calls: int, echo: bool) -> str:
    template = _TEMPLATES.get_template("driver.mlir.j2")
    return template.render(
        function=function, arguments=arguments, results=results, calls=calls, echo=echo
    )


@cache
def _driver(iree: Installation, source: str) -> Path | None:
    folder = Path(tempfile.mkdtemp(dir=process.scratch_root()))
    (folder / "driver.mlir").write_text(source, encoding="utf-8")
    try:
        compile_file(iree, folder / "driver.mlir", Config(), folder / "driver.vmfb", 120)
    except Fault:
        return None
    return folder / "driver.vmfb"


def _read(path: Path, wanted: Tensor) -> Array:
    with path.open("rb") as file:
        if file.read(6) == b"\x93NUMPY":  # old releases write .npy whatever the name
            file.seek(10)  # the header, in which a negative extent is a number near 2**64
            if re.search(rb"\d{20}", file.readline()):
                raise Fault(Status.CRASH, Stage.RUN, "a result has a negative extent", "", True)
            array: Array = np.load(path)
            return array.view(f"i{array.itemsize}") if array.dtype.kind == "u" else array
    flat = np.fromfile(path, wanted.dtype.numpy)
    try:
        return flat.reshape(wanted.shape)
    except ValueError:
        return flat


@dataclass
class RunModule:
    iree: Installation
    command: tuple[str, ...]  # the tool, behind an emulator if need be
    seconds_a_run: float
    module: Path
    function: str
    device: str
    timeout: float
    archives: Sequence[Archive] = ()
    _runs: int = 0
    _driver_works: bool = True

    def call(
        self, echo: bool, arguments: Sequence[Array], calls: int, results: Sequence[Tensor]
    ) -> list[Array]:
        """Make some calls. With `echo`, `results` ends with the types of the arguments."""
        outputs: list[list[Array]] = []
        while len(outputs) < calls:
            left = calls - len(outputs)
            small = sum(stack[0].nbytes for stack in arguments) < 2**20
            worth = left > 3 and small and (self._runs + left) * self.seconds_a_run > _DRIVER_COST
            width = _DRIVER_CALLS if worth and self._driver_works else 1
            picked = [min(len(outputs) + i, calls - 1) for i in range(width)]
            inputs = [stack[call, ...] for call in picked for stack in arguments]
            flat = self._attempt(inputs, results, width, echo)
            if flat is not None:
                step = len(results)
                outputs += [flat[i * step : (i + 1) * step] for i in range(min(width, left))]
        if len({tuple(array.shape for array in call) for call in outputs}) > 1:
            raise Fault(Status.CRASH, Stage.RUN, "results change their shape from call to call")
        return [
            np.stack(column) if calls > 1 else column[0][None]
            for column in zip(*outputs, strict=True)
        ]

    def _attempt(
        self, inputs: list[Array], results: Sequence[Tensor], width: int, echo: bool
    ) -> list[Array] | None:
        """Make `width` calls in one process. Gives None if they must be retried one by one."""
        if width == 1 and not echo:
            return self._run([self.module], self.function, inputs, results)
        count = len(inputs) // width
        source = driver_source(self.function, count, len(results) - count * echo, width, echo)
        try:
            if driver := _driver(self.iree, source):
                return self._run([self.module, driver], "main", inputs, list(results) * width)
        except Fault as fault:
            if fault.status in (Status.TIMEOUT, Status.UNSUPPORTED):
                raise
        if width > 1:
            self._driver_works = False
            return None
        self._run([self.module], self.function, inputs, results[:-count])
        raise unsupported("this iree-run-module cannot show an argument after the call", Stage.RUN)

    def _command(
        self, folder: Path, modules: list[Path], function: str, inputs: Sequence[Array]
    ) -> list[str]:
        """Write the inputs into `folder`, and make the command that reads them."""
        command = [*self.command, f"--device={self.device}", f"--function={function}"]
        command += [f"--module={module}" for module in modules]
        for index, archive in enumerate(self.archives):
            # The tool would take a path with `=` in it for a scope.
            link = folder / f"weights{index}{archive.path.suffix}"
            link.symlink_to(archive.path.absolute())
            command.append(f"--parameters={Archive(link, archive.scope)}")
        for index, array in enumerate(inputs):
            dtype = dtype_of(array)
            array.view(dtype.unsigned).tofile(path := folder / f"in{index}.bin")
            command.append(f"--input={Tensor(array.shape, dtype)}=@{path}")
        return command

    def printed(self, inputs: Sequence[Array]) -> Iterator[bytes]:
        """Make one call, and yield the lines that the module prints, however the call ends."""
        with process.scratch() as folder, (folder / "log").open("w+b") as log:
            command = self._command(folder, [self.module], self.function, inputs)
            process.run([*command, "--output="], self.timeout, log=log)
            log.seek(0)
            yield from log

    def _run(
        self, modules: list[Path], function: str, inputs: list[Array], results: Sequence[Tensor]
    ) -> list[Array]:
        self._runs += 1
        with process.scratch() as folder:
            command = self._command(folder, modules, function, inputs)
            paths = [folder / tensor_file(f"out{i}", result) for i, result in enumerate(results)]
            finished = process.run(
                [*command, *(f"--output=@{path}" for path in paths)], self.timeout
            )
            if "UNIMPLEMENTED; unsupported data encoding" in finished.stderr:
                raise unsupported(
                    "this iree-run-module cannot write bf16", Stage.RUN, finished.stderr
                )
            try:
                if finished.code == 0:
                    arrays = [
                        _read(path, result) for path, result in zip(paths, results, strict=True)
                    ]
                    if all(a.size or r.size <= 0 for a, r in zip(arrays, results, strict=True)):
                        return arrays
            except (OSError, ValueError, EOFError):
                pass
            raise DIAGNOSTICS.fault_of(finished, Stage.RUN)
