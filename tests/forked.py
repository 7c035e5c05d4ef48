"""Runs the command line in a fork of a process that has imported it already.

Starting Python and importing the package take longer than most of the commands under test.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_COMMANDS = ("main", "sweep", "check", "kernels", "reports", "bisect", "blame", "nightly")
_CONTEXT.set_forkserver_preload(
    ["iree.compiler.ir", *(f"reducecheck.cli.{name}" for name in _COMMANDS)]
)


def _command(arguments, cwd, env, folder):
    from reducecheck.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for descriptor in (1, 2):
        os.dup2(os.open(Path(folder, str(descriptor)), os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["reducecheck", *arguments]
    main()


def run(arguments, cwd, env, timeout):
    """Like `subprocess.run` with captured text."""
    with tempfile.TemporaryDirectory() as folder:
        child = _CONTEXT.Process(target=_command, args=(arguments, cwd, env, folder))
        child.start()
        child.join(timeout)
        if child.is_alive():
            child.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        output = (Path(folder, name).read_text("utf-8") for name in "12")
        return subprocess.CompletedProcess(arguments, child.exitcode, *output)
