import signal
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from upstream_helpers import minus_zero_bundle

from reducecheck.cli import bisect as commands
from reducecheck.cli.main import main
from reducecheck.triage.bundle.replay import load_test


@pytest.fixture(scope="session")
def verdicts():
    """The real verdict of each test on each toolchain, which is worked out only once."""
    return {}


@pytest.fixture
def run(verdicts, monkeypatch, capfd):
    """Runs the command line in this process, and compiles no test twice with one toolchain."""

    def load_shared(*arguments, on_upstream):
        test = load_test(*arguments, on_upstream=on_upstream)
        if on_upstream:
            return test

        def run_once(toolchain, timeout):
            tools = (toolchain.compiler, toolchain.runner)
            key = test.fingerprint, toolchain.release, *(tool.read_bytes()[:999] for tool in tools)
            if key not in verdicts:
                verdicts[key] = test.run(toolchain, timeout)
            return verdicts[key]

        return replace(test, run=run_once)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reducecheck", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        stdout, stderr = capfd.readouterr()
        assert "Traceback" not in stderr, stderr
        return SimpleNamespace(returncode=stop.value.code, stdout=stdout, stderr=stderr)

    monkeypatch.setattr(commands, "load_test", load_shared)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture(scope="session")
def upstream_bundle(tmp_path_factory):
    """The bundle of the -0.0 fault, with the reproducer that 3.12.0 confirmed."""
    return minus_zero_bundle(tmp_path_factory.mktemp("upstream") / "a bundle")
