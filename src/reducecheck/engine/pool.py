"""One function run on many tasks in worker processes, its items passed back as they come.

The workers are plain child processes that import only this module. Those of `multiprocessing`
would import the caller's script again, which fails in a notebook or without a `__main__` guard.
"""

import contextlib
import itertools
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from reducecheck.errors import CannotCheck, ReducecheckError
from reducecheck.toolchain.process import NUMPY_SETTINGS

T = TypeVar("T")
R = TypeVar("R")
_BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as pool; pool.serve()"


class _Message(Enum):
    WORK = auto()
    TASK = auto()
    ITEM = auto()
    ERROR = auto()
    DONE = auto()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _leave_with_parent() -> None:
    os.read(0, 1)  # the parent holds the other end, and never writes
    os._exit(1)  # the reaper of toolchain/process.py ends what this process started


def serve() -> None:
    """The main function of a worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    pipe = Connection(int(sys.argv[1]))
    work: Any = None
    with contextlib.suppress(EOFError, BrokenPipeError, ConnectionResetError):
        while True:
            kind, value = pipe.recv()
            if kind is _Message.WORK:
                work = value
                continue
            try:
                for item in work(value):
                    pipe.send((_Message.ITEM, item))
            except (ReducecheckError, OSError) as error:
                pipe.send((_Message.ERROR, error))
            except Exception:
                pipe.send((_Message.ERROR, RuntimeError(traceback.format_exc())))
            pipe.send((_Message.DONE, None))


class Pool:
    """Unlike the standard pools, it streams from a running task and can be stopped at once."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._workers: dict[Connection, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for pipe, worker in self._workers.items():
            worker.kill()
            worker.communicate()
            pipe.close()
        self._workers.clear()

    def _start_worker(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            self._workers[ours] = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], start_new_session=True,
                env={**NUMPY_SETTINGS, **os.environ},
            )  # fmt: skip
        return ours

    def run(self, work: Callable[[T], Iterable[R]], tasks: Iterable[T]) -> Iterator[R]:
        """Yield the items of `work(task)` for every task, in the order in which they are ready.

        Each worker gets one pickled copy of `work`, which may keep state from task to task. A task
        is taken from `tasks` only when a worker is free for it.
        """
        if self.jobs == 1:
            for task in tasks:
                yield from work(task)
            return
        waiting, unused = iter(tasks), list(self._workers)
        idle: list[Connection] = []
        busy: list[Connection] = []
        while True:
            for task in itertools.islice(waiting, self.jobs - len(busy)):
                if not idle:
                    idle.append(unused.pop() if unused else self._start_worker())
                    idle[-1].send((_Message.WORK, work))
                busy.append(idle.pop())
                busy[-1].send((_Message.TASK, task))
            if not busy:
                return
            ready = multiprocessing.connection.wait(busy)
            for pipe in [pipe for pipe in busy if pipe in ready]:
                kind, value = self._receive(pipe)
                if kind is _Message.ERROR:
                    raise value
                if kind is _Message.ITEM:
                    yield value
                else:
                    busy.remove(pipe)
                    idle.append(pipe)

    def _receive(self, pipe: Connection) -> Any:
        try:
            return pipe.recv()
        except (EOFError, ConnectionResetError):
            code = self._workers[pipe].wait()
        if code == -signal.SIGKILL:
            raise CannotCheck("a worker was killed, perhaps for memory; try fewer --jobs")
        raise CannotCheck(f"a worker ended with exit code {code}")
