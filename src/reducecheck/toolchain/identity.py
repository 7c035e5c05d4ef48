"""Tells one build of some tools from another, by their code."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from reducecheck.toolchain import process

_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def is_script(path: Path) -> bool:
    return not head_of(path).startswith(_NATIVE)


def _libraries(tool: Path) -> list[Path] | None:
    listed = process.run(["ldd", tool], timeout=30)
    if listed.code != 0:
        return sorted(tool.parent.glob("*IREECompiler*")) or None
    paths = map(Path, re.findall(r"=> (/.*) \(0x", listed.stdout))
    return [path for path in paths if re.search("iree|mlir|llvm", path.name, re.IGNORECASE)]


def digest_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.exists, files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def identity_of(
    compiler: Path, runner: Path, linkers: Iterable[Path] = (), extensions: Iterable[Path] = ()
) -> str | None:
    """Hash a compiler with its libraries and linkers, and a runner with its Python extensions.

    A script could run anything, so it gives None. The libraries count because a tool may be a stub
    whose bytes and version survive an LLVM cherry-pick unchanged.
    """
    if is_script(compiler) or is_script(runner) or (libraries := _libraries(compiler)) is None:
        return None
    return digest_of([compiler, *libraries, *linkers, runner, *extensions])
