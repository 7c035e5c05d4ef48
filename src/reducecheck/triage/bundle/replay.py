"""Loads a test, which is a kernel id or a bundle, so that any toolchain can run it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reducecheck.core.verdict import Verdict
from reducecheck.engine.batch import run_alone
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.generate.source import Source, render_module
from reducecheck.toolchain.interface import Toolchain
from reducecheck.triage.bundle.folder import Bundle, load_bundle
from reducecheck.triage.upstream.test import UpstreamTest, load_upstream_test


@dataclass(frozen=True)
class Test:
    name: str
    mlir: str
    fingerprint: str  # changes with the test's content
    recorded: Verdict | None  # how a bundle failed when it was made
    run: Callable[[Toolchain, float], Verdict]  # the second argument is the timeout

    @property
    def title(self) -> str:
        return self.name


def _fingerprint(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _run_bundle(bundle: Bundle, toolchain: Toolchain, timeout: float) -> Verdict:
    return bundle.case_for(toolchain).run(Engine(toolchain, timeout)).verdict


def named_by(text: str) -> Bundle | Source:
    """Load the bundle or the kernel that a user names as a test."""
    folder = Path(text)
    if len(folder.name) < 256 and folder.is_dir():
        return load_bundle(folder)
    if "/" in text:
        raise BadInput(f"no such folder: {text}; valid: a bundle folder or a kernel id")
    return parse_id(text)


def _run_kernel(kernel: Source, seed: int, toolchain: Toolchain, timeout: float) -> Verdict:
    return run_alone(toolchain, kernel, Settings(seed, (), timeout)).verdict


def load_test(text: str, seed: int = 0, on_upstream: bool = False) -> Test | UpstreamTest:
    """Read all of a test now, so that a checkout which moves later cannot change it.

    `on_upstream`, a bundle that another toolchain made stands for its upstream reproducer.
    """
    named = named_by(text)
    if isinstance(named, Source):
        mlir = render_module([named])
        fingerprint = _fingerprint(mlir.encode(), str(seed).encode())
        return Test(named.id, mlir, fingerprint, None, partial(_run_kernel, named, seed))
    if on_upstream and named.option != "--mlir":
        return load_upstream_test(text, named.verdict)
    case = named.case
    data = [a.tobytes() for a in (case.feed.arguments if case.feed else [])]
    data += [chunk.expected.tobytes() for chunk in case.accepted]
    fingerprint = _fingerprint(case.program.mlir.encode(), case.config.key.encode(), *data)
    return Test(text, case.program.mlir, fingerprint, named.verdict, partial(_run_bundle, named))
