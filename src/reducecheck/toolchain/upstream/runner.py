"""Calls compiled functions through the server of templates/server.mlir.j2."""

import contextlib
import math
import os
import select
import signal
import subprocess
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Program
from reducecheck.core.verdict import Stage, Status
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.interface import Call
from reducecheck.toolchain.process import Finished
from reducecheck.toolchain.upstream.compiler import ADDRESS, INPUTS, REPLIES, RESULTS, Compiled
from reducecheck.toolchain.upstream.targets import server_command
from reducecheck.toolchain.upstream.tools import DIAGNOSTICS, FILLED_HEAP, MlirTools

_ALIGNMENT = 64
_BETWEEN = 0x5A  # fills the gaps between arguments, so that a read past the end of one shows
_MISSHAPEN = "its results have an impossible shape, or change it from call to call"


def _inputs(arguments: Sequence[Array], calls: int) -> Array:
    """Lay out a frame for each call: the descriptors of its arguments, and then their elements."""
    words = sum(1 + 2 * stack.ndim for stack in arguments)
    sizes = [8 * words, *(stack[0].nbytes for stack in arguments)]
    starts = np.cumsum([0, *((size // _ALIGNMENT + 2) * _ALIGNMENT for size in sizes)])
    frames = np.full((calls, starts[-1]), _BETWEEN, np.uint8)
    columns: list[int | Array] = []
    for stack, start, size in zip(arguments, starts[1:], sizes[1:], strict=False):
        frames[:, start : start + size] = (
            np.ascontiguousarray(stack).reshape(calls, -1).view(np.uint8)
        )
        shape, place = stack.shape[1:], ADDRESS + start + np.arange(calls) * starts[-1]
        columns += [
            place,
            place,
            0,
            *shape,
            *(math.prod(shape[n + 1 :]) for n in range(len(shape))),
        ]
    for at, column in enumerate(columns):
        frames.view(np.int64)[:, at] = column
    return frames


def _results(data: bytes, calls: int, types: Sequence[Tensor]) -> list[Array]:
    """Read what `reducecheck_send` wrote. Every call must have given the same layouts."""
    records, at, stacks = np.frombuffer(data, np.uint8).reshape(calls, -1), 0, []
    for type_ in types:
        rank, width = len(type_.shape), type_.dtype.numpy.itemsize
        layouts, at = records[:, at : at + 16 * rank], at + 16 * rank
        sizes, strides = layouts[0].view(np.int64).reshape(2, rank)
        span = width * (1 + int((sizes - 1) @ strides)) if sizes.all() else 0
        if (
            (layouts != layouts[0]).any()
            or min([0, *sizes, *strides]) < 0
            or at + span > len(records[0])
        ):
            raise ValueError
        cells = records[:, at : at + span].copy().view(type_.dtype.unsigned)
        view = as_strided(cells, (calls, *sizes), (cells.strides[0], *strides * width))
        stacks.append(type_.dtype.from_storage(view.copy()).reshape(view.shape))
        at += span
    return stacks


class Server:
    """A process that has compiled a module to native code, and forks for each round of calls."""

    def __init__(self, tools: MlirTools, module: Path, target: str, timeout: float) -> None:
        self.module, self.compiled = module, Compiled.read(module)
        self._stack, self._child = contextlib.ExitStack(), None
        if self.compiled.mlir:
            with self._closing_on_error():
                self._start(tools, target, timeout)

    def _start(self, tools: MlirTools, target: str, timeout: float) -> None:
        folder = self._stack.enter_context(process.scratch())
        (folder / "module.mlir").write_text(self.compiled.mlir, encoding="utf-8")
        command = server_command(tools, folder / "module.mlir", target, timeout)
        # They stay open, because ext4 writes a truncated file to the disk each time it is closed.
        self._inputs, self._results, self._said = (
            self._stack.enter_context((folder / name).open(mode, buffering=0))
            for name, mode in (("inputs", "wb"), ("results", "a+b"), ("said", "a+b"))
        )
        # Whatever a function prints must not be taken for a reply.
        opened = f'exec "$@" {INPUTS}<inputs {RESULTS}>>results {REPLIES}>&1 1>&2'
        self._child = process.start(
            ["/bin/sh", "-c", opened, "sh", *command], cwd=folder, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=self._said, bufsize=0,
            env={**os.environ, **FILLED_HEAP, "LLVM_DISABLE_SYMBOLIZATION": "1"},
        )  # fmt: skip
        process.limit_memory(self._child.pid)
        self._stack.enter_context(self._child)
        self._stack.callback(process.stop, self._child)
        if self._reply(timeout, Stage.COMPILE) is None:  # the runner compiles before it starts
            raise self._fault(None, Stage.COMPILE)

    @contextlib.contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stack.close()
        self.module = Path()

    def _fault(self, code: int | None, stage: Stage) -> Fault:
        fault = DIAGNOSTICS.fault_of(Finished(code, "", process.read_ends(self._said)), stage)
        if fault.status is Status.COMPILE_ERROR:
            return unsupported(f"the runner cannot take it: {fault.gist}", stderr=fault.stderr)
        return fault

    def _reply(self, timeout: float, stage: Stage = Stage.RUN) -> int | None:
        """Give None if the time is up. Raises a Fault if the server has ended."""
        assert self._child and self._child.stdout
        with self._closing_on_error():
            if not select.select([self._child.stdout], [], [], min(timeout, 1e9))[0]:
                return None
            if len(data := self._child.stdout.read(4)) < 4:
                raise self._fault(self._child.wait(), stage)
        return int.from_bytes(data, "little", signed=True)

    def call(
        self, program: Program, timeout: float, arguments: Sequence[Array], calls: int,
        types: Sequence[Tensor],
    ) -> list[Array]:  # fmt: skip
        if program.function in self.compiled.left_out:
            status, gist = self.compiled.left_out[program.function]
            raise Fault(Status(status), Stage.COMPILE, gist)
        if program.echo or program.function not in self.compiled.functions:
            raise unsupported("MLIR's calling convention cannot show what is asked for", Stage.RUN)
        assert self._child and self._child.stdin
        frames = _inputs(arguments, calls)
        self._inputs.seek(0)
        frames.tofile(self._inputs)
        self._results.truncate(0)
        self._said.truncate(0)
        number = self.compiled.functions.index(program.function)
        self._child.stdin.write(np.array([number, calls, frames.shape[1], frames.size]).tobytes())
        child = self._reply(math.inf)
        if (status := self._reply(timeout)) is None and child and child > 0:
            os.kill(child, signal.SIGKILL)
            self._reply(math.inf)
        if status != 0:
            raise self._fault(status and os.waitstatus_to_exitcode(status), Stage.RUN)
        self._results.seek(0)
        try:
            return _results(self._results.read(), calls, program.results or types)
        except ValueError:
            raise Fault(Status.CRASH, Stage.RUN, _MISSHAPEN, "", True) from None


# The functions of a batch are loaded one by one, from one server. It stays while one of them that
# has failed is run alone, from another. The one that was used last comes first.
_KEPT_SERVERS = 2
_servers: list[Server] = []


@contextlib.contextmanager
def loaded(
    tools: MlirTools, module: Path, programs: Sequence[Program], timeout: float
) -> Iterator[list[Call]]:
    if server := next((own for own in _servers if own.module == module), None):
        _servers.remove(server)
    else:
        server = Server(tools, module, programs[0].config.target, timeout)
    try:
        yield [partial(server.call, program, timeout) for program in programs]
    finally:
        _servers.insert(0, server)
        while len(_servers) > _KEPT_SERVERS:
            _servers.pop().close()
