"""Generators run side by side in processes, their items passed back as they come."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from reducecheck.errors import BadInput, CannotCheck

T = TypeVar("T")
Task = Callable[[], Iterable[T]]  # must pickle: a functools.partial of a module's function


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _leave_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)  # the reaper of toolchain/process.py ends what this process started


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, BrokenPipeError, ConnectionResetError):
        while True:
            task = pipe.recv()
            try:
                for item in task():
                    pipe.send(("item", item))
            except (BadInput, CannotCheck) as error:
                pipe.send(("error", error))
            except Exception:
                pipe.send(("error", RuntimeError(traceback.format_exc())))
            pipe.send(("done", None))


class Pool:
    """Unlike the standard pools, it streams from a running task and can be stopped at once."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._workers: dict[Connection, Any] = {}

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for pipe, worker in self._workers.items():
            worker.kill()
            worker.join()
            pipe.close()
        self._workers.clear()

    def _hire(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        self._workers[ours] = worker = context.Process(target=_serve, args=(theirs,), daemon=True)
        worker.start()
        theirs.close()
        return ours

    def run(self, tasks: Iterable[Task[T]]) -> Iterator[T]:
        """A task is taken from `tasks` only when a worker is free for it."""
        if self.jobs == 1:
            for task in tasks:
                yield from task()
            return
        waiting, idle = iter(tasks), list(self._workers)
        busy: list[Connection] = []
        while True:
            while len(busy) < self.jobs and (next_task := next(waiting, None)):
                busy.append(idle.pop() if idle else self._hire())
                busy[-1].send(next_task)
            if not busy:
                return
            ready = multiprocessing.connection.wait(busy)
            for pipe in [pipe for pipe in busy if pipe in ready]:
                try:
                    kind, value = pipe.recv()
                except (EOFError, ConnectionResetError):
                    raise CannotCheck(
                        "a worker was killed, perhaps for memory; try fewer --jobs"
                    ) from None
                if kind == "error":
                    raise value
                if kind == "item":
                    yield value
                else:
                    busy.remove(pipe)
                    idle.append(pipe)
