"""A TEST, which is a kernel id or a bundle, on any toolchain."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reducecheck.core.verdict import Verdict
from reducecheck.engine.batch import run_alone
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.generate.source import render_module
from reducecheck.toolchain.interface import Toolchain
from reducecheck.triage.bundle.folder import Bundle, load_bundle


@dataclass(frozen=True)
class Test:
    name: str
    mlir: str
    fingerprint: str  # changes with the test's content
    recorded: Verdict | None  # how a bundle failed when it was made
    run: Callable[[Toolchain, float], Verdict]  # the second argument is the timeout


def _fingerprint(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _run_bundle(bundle: Bundle, toolchain: Toolchain, timeout: float) -> Verdict:
    return bundle.case_for(toolchain).run(Engine(toolchain, timeout)).verdict


def load_test(text: str, seed: int = 0) -> Test:
    """Everything is read now, so that a checkout which moves later cannot change the test."""
    folder = Path(text)
    if len(folder.name) < 256 and folder.is_dir():
        bundle = load_bundle(folder)
        case = bundle.case
        data = [a.tobytes() for a in (case.feed.arguments if case.feed else [])]
        data += [chunk.expected.tobytes() for chunk in case.accepted]
        fingerprint = _fingerprint(case.program.mlir.encode(), repr(case.config).encode(), *data)
        return Test(
            text,
            case.program.mlir,
            fingerprint,
            bundle.verdict,
            lambda t, s: _run_bundle(bundle, t, s),
        )
    if "/" in text:
        raise BadInput(f"no such folder: {text}; valid: a bundle folder or a kernel id")
    kernel = parse_id(text)
    mlir = render_module([kernel])

    def run(toolchain: Toolchain, timeout: float) -> Verdict:
        return run_alone(toolchain, kernel, Settings(seed, (), timeout)).verdict

    return Test(kernel.id, mlir, _fingerprint(mlir.encode(), str(seed).encode()), None, run)
