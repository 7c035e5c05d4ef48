"""The fast runner: our end of `worker.py`."""

import contextlib
import json
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from reducecheck.core.dtypes import DTYPES, Array, dtype_of
from reducecheck.core.program import Program
from reducecheck.core.verdict import Stage
from reducecheck.errors import BrokenToolchain
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, fault_of, unsupported
from reducecheck.toolchain.find import Bindings, Toolchain
from reducecheck.toolchain.process import Finished

_START_SECONDS = 60


class Worker:
    def __init__(self, bindings: Bindings) -> None:
        self._stderr = tempfile.TemporaryFile("a+b", dir=process.scratch_root())  # noqa: SIM115
        self._child = process.start(
            [bindings.python, "-I", Path(__file__).with_name("worker.py"), bindings.packages],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr, bufsize=0,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )  # fmt: skip
        self.alive = True
        self.serving = False
        self._reply(_START_SECONDS)

    def close(self) -> None:
        if self.alive:
            self.alive = self.serving = False
            process.stop(self._child)
            for pipe in (self._child.stdin, self._child.stdout):
                if pipe:
                    pipe.close()

    def _reply(self, timeout: float) -> Any:
        assert self._child.stdout
        code = None
        try:
            answered = select.select([self._child.stdout], [], [], min(timeout, 1e9))[0]
            line = self._child.stdout.readline() if answered else b""
        except BaseException:
            self.close()
            raise
        if line:
            message = json.loads(line)
            if "exit" not in message:
                return message
            code, self.serving = message["exit"], False
        else:
            code = self._child.wait() if answered else None
            self.close()
        raise fault_of(Finished(code, "", process.read_ends(self._stderr)), Stage.RUN)

    def ask(self, request: dict[str, Any], timeout: float) -> Any:
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):  # the missing reply says the same
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
        return self._reply(timeout)

    def open(self, module: Path, program: Program, timeout: float) -> None:
        self._stderr.truncate(0)
        self.serving = True
        request = {
            "module": str(module), "function": program.function, "driver": program.config.driver,
            "archives": [(own.scope, str(own.path.absolute())) for own in program.archives],
        }  # fmt: skip
        self.ask(request, timeout)

    def end(self) -> None:
        if self.serving:
            with contextlib.suppress(Fault):  # the reply is the child's exit
                self.ask({}, _START_SECONDS)

    def call(
        self, arguments: Sequence[Array], calls: int, echo: bool, timeout: float
    ) -> list[Array]:
        with process.scratch() as folder:
            described = []
            for index, stack in enumerate(arguments):
                dtype, file = dtype_of(stack), folder / f"in{index}"
                np.ascontiguousarray(stack).view(dtype.unsigned).tofile(file)
                described.append({
                    "file": str(file), "shape": stack.shape[1:], "type": dtype.name,
                    "storage": dtype.unsigned.str,
                })  # fmt: skip
            request = {
                "arguments": described,
                "calls": calls,
                "echo": echo,
                "out": str(folder / "out"),
            }
            outputs = []
            for index, result in enumerate(self.ask(request, timeout)["results"]):
                if result["type"] not in DTYPES:
                    raise unsupported(
                        f"result {index} has a type that cannot be compared", Stage.RUN
                    )
                flat = np.fromfile(folder / f"out{index}", DTYPES[result["type"]].numpy)
                outputs.append(flat.reshape(calls, *result["shape"]))
            return outputs


class _Workers(LRUCache[Toolchain, Worker | None]):
    """One worker stays warm. None stands for bindings that cannot be imported."""

    def popitem(self) -> tuple[Toolchain, Worker | None]:
        toolchain, worker = super().popitem()
        if worker:
            worker.close()
        return toolchain, worker


_workers = _Workers(1)


@contextlib.contextmanager
def serving(
    toolchain: Toolchain, module: Path, program: Program, timeout: float
) -> Iterator[Worker | None]:
    """A worker that has the function loaded, or None if the bindings cannot load it."""
    worker = _workers.get(toolchain)
    if toolchain.bindings and (toolchain not in _workers or (worker and not worker.alive)):
        try:
            worker = Worker(toolchain.bindings)
        except (Fault, BrokenToolchain, OSError):
            worker = None
        _workers[toolchain] = worker
    try:
        if worker:
            worker.open(module, program, timeout)
    except (Fault, BrokenToolchain):
        worker = None  # a build tree's bindings can be stale; iree-run-module has the last word
    try:
        yield worker
    finally:
        if worker:
            worker.end()
