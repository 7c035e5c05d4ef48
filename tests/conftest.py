import json
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs the real command line, by default in an empty folder."""

    def run(*args, cwd=None, env=None):
        return subprocess.run(
            [sys.executable, "-m", "reducecheck", *map(str, args)],
            cwd=cwd or tmp_path_factory.mktemp("cwd"),
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=1800,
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
