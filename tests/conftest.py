import json
import os
import shlex
import signal
import subprocess
import sys

import forked
import pytest
from hypothesis import HealthCheck, settings

from reducecheck.toolchain.find import resolve

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell ignores SIGINT in a background job, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Or each of the hundreds of commands under test compiles the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# No test may depend on what an earlier run compiled.
os.environ["REDUCECHECK_MODULE_CACHE_MB"] = "0"


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs the real command line, by default in an empty folder."""

    def run(*args, cwd=None, env=None):
        arguments, cwd = list(map(str, args)), cwd or tmp_path_factory.mktemp("cwd")
        whole = {**os.environ, **(env or {})}
        if not any(name.startswith("PYTHON") for name in env or ()):
            return forked.run(arguments, cwd, whole, timeout=1800)
        # Python reads these variables as it starts.
        command = [sys.executable, "-m", "reducecheck", *arguments]
        return subprocess.run(
            command, cwd=cwd, env=whole, capture_output=True, text=True, timeout=1800
        )

    return run


@pytest.fixture(scope="session")
def sweep(cli, tmp_path_factory):
    """Runs a sweep. The result also has `out`, `report` and `status` (by kernel id)."""

    def run(options, *args, out=None, env=None):
        out = out or tmp_path_factory.mktemp("out")
        done = cli("sweep", *options.split(), *args, "--out", out, env=env)
        assert "Traceback" not in done.stderr, done.stderr
        done.out = out
        done.report = json.loads((out / "report.json").read_text())
        done.status = {kernel["id"]: kernel["status"] for kernel in done.report["kernels"]}
        return done

    return run


@pytest.fixture
def wrapped(tmp_path):
    """Makes a toolchain of wrapper scripts around a real one. `$source` is the MLIR file."""

    def make(compile="", run="", release=None):
        real, folder = resolve(release), tmp_path / "wrapped tools"
        folder.mkdir(exist_ok=True)
        tools = {"iree-compile": (real.compiler, compile), "iree-run-module": (real.runner, run)}
        for name, (tool, before) in tools.items():
            guard = '[ -z "$source" ]' if name == "iree-compile" else "false"
            (folder / name).write_text(
                '#!/bin/sh\nfor a; do case "$a" in *case.mlir) source=$a;; esac; done\n'
                f"real={shlex.quote(str(tool))}\n"
                f'if {guard}; then :; else :\n{before}\nfi\nexec "$real" "$@"\n'
            )
            (folder / name).chmod(0o755)
        return folder

    return make
