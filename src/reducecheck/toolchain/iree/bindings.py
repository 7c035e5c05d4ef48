"""Calls functions through IREE's Python bindings, in a process that runs `worker.py`."""

import contextlib
import json
import math
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from reducecheck.core.dtypes import DTYPES, Array, Tensor, dtype_of
from reducecheck.core.program import Program
from reducecheck.core.verdict import Stage
from reducecheck.errors import BrokenToolchain
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.iree.diagnostics import DIAGNOSTICS
from reducecheck.toolchain.iree.installation import Bindings, Installation
from reducecheck.toolchain.process import Finished

_START_SECONDS = 60
_KEPT_BYTES = 2**26  # of the file that tensors travel in; overwriting is quicker than growing it


class Worker:
    def __init__(self, bindings: Bindings) -> None:
        self._stderr = tempfile.TemporaryFile("a+b", dir=process.scratch_root())  # noqa: SIM115
        self._tensors = tempfile.TemporaryFile(buffering=0, dir=process.scratch_root())  # noqa: SIM115
        script, shared = Path(__file__).with_name("worker.py"), self._tensors.fileno()
        self._child = process.start(
            [bindings.python, "-I", script, bindings.packages, str(shared)], pass_fds=[shared],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr, bufsize=0,
            env={**os.environ, **process.NUMPY_SETTINGS},
        )  # fmt: skip
        self.alive = True
        self.serving = False
        self._reply(_START_SECONDS)

    def close(self) -> None:
        if self.alive:
            self.alive = self.serving = False
            process.stop(self._child)
            for pipe in (self._child.stdin, self._child.stdout, self._tensors):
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
        raise DIAGNOSTICS.fault_of(Finished(code, "", process.read_ends(self._stderr)), Stage.RUN)

    def ask(self, request: dict[str, Any], timeout: float) -> Any:
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):  # the missing reply says the same
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
        return self._reply(timeout)

    def open(self, module: Path, programs: Sequence[Program], timeout: float) -> None:
        self._stderr.truncate(0)
        self.serving = True
        request = {
            "module": str(module), "functions": [program.function for program in programs],
            "driver": programs[0].config.driver,
            "archives": [(own.scope, str(own.path.absolute())) for own in programs[0].archives],
        }  # fmt: skip
        self.ask(request, timeout)

    def end(self) -> None:
        if self.serving:
            with contextlib.suppress(Fault):  # the reply is the child's exit
                self.ask({}, _START_SECONDS)

    def call(
        self, program: Program, timeout: float, arguments: Sequence[Array], calls: int,
        _: Sequence[Tensor],
    ) -> list[Array]:  # fmt: skip
        """Make some calls of a function. The runtime knows the types of its results."""
        tensors, described = self._tensors, []
        tensors.seek(0)
        for stack in arguments:
            dtype, sent = dtype_of(stack), stack if stack.strides[0] else stack[:1]
            np.ascontiguousarray(sent).view(dtype.unsigned).tofile(tensors)
            storage = dtype.unsigned.str
            described.append({"shape": sent.shape, "type": dtype.name, "storage": storage})
        request = {"function": program.function, "arguments": described, "calls": calls}
        results = self.ask({**request, "echo": program.echo}, timeout)
        tensors.seek(0)
        outputs = []
        for index, result in enumerate(results["results"]):
            if result["type"] not in DTYPES:
                raise unsupported(f"result {index} has a type that cannot be compared", Stage.RUN)
            shape = (calls, *result["shape"])
            flat = np.fromfile(tensors, DTYPES[result["type"]].numpy, math.prod(shape))
            outputs.append(flat.reshape(shape))
        if tensors.seek(0, os.SEEK_END) > _KEPT_BYTES:
            tensors.truncate(0)
        return outputs


class _IdleWorkers(LRUCache[Installation, Worker]):
    def popitem(self) -> tuple[Installation, Worker]:
        iree, worker = super().popitem()
        worker.close()
        return iree, worker


_idle = _IdleWorkers(2)  # a check with --against takes turns between two toolchains
_unusable: set[Installation] = set()  # their bindings cannot be imported


def _worker_for(iree: Installation) -> Worker | None:
    if (worker := _idle.pop(iree, None)) or not iree.bindings or iree in _unusable:
        return worker
    try:
        return Worker(iree.bindings)
    except (Fault, BrokenToolchain, OSError):
        _unusable.add(iree)
        return None


@contextlib.contextmanager
def serving(
    iree: Installation, module: Path, programs: Sequence[Program], timeout: float
) -> Iterator[Worker | None]:
    """Give a worker that has the module loaded, or None if the bindings cannot load it."""
    worker = _worker_for(iree)
    if not worker:
        yield None
        return
    try:
        opened = None
        # A build tree's bindings can be stale, so iree-run-module has the last word.
        with contextlib.suppress(Fault, BrokenToolchain):
            worker.open(module, programs, timeout)
            opened = worker
        yield opened
    finally:
        worker.end()
        if worker.alive and iree not in _idle:
            _idle[iree] = worker
        else:
            worker.close()
