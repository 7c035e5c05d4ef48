"""Keeps compiled modules between sweeps. They are always run afresh, and no failure is kept."""

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reducecheck.errors import BadInput
from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.machine import cpu_name
from reducecheck.toolchain.releases.install import cache_folder

LIMIT_VARIABLE = "REDUCECHECK_MODULE_CACHE_MB"
_USUAL_LIMIT = "1000"
_DIGEST_BYTES = 32  # each entry starts with the hash of the rest, so that damage is noticed


def modules_folder() -> Path:
    return cache_folder().with_name("modules")


def _touches_files(flag: str) -> bool:
    """Tell whether a setting may make a compile read or write files, which no key covers."""
    return bool(re.search(r"dump|print|[/@]|\.[a-z]+$", flag))


@dataclass(frozen=True)
class ModuleCache:
    folder: Path
    limit: int  # bytes
    toolchain: Toolchain  # the one whose modules it holds
    context: str  # what decides the compiled code, apart from the MLIR and the settings

    @staticmethod
    def of(toolchain: Toolchain) -> "ModuleCache | None":
        """Give None if the cache is turned off, or if the toolchain is a wrapper script."""
        megabytes = os.environ.get(LIMIT_VARIABLE, "").strip() or _USUAL_LIMIT
        if not megabytes.isdecimal():
            raise BadInput(f"bad {LIMIT_VARIABLE} {megabytes!r}; valid: a whole number, or 0")
        if not int(megabytes) or not (identity := toolchain.identity()):
            return None
        context = repr([identity, cpu_name()])
        return ModuleCache(modules_folder(), int(megabytes) * 10**6, toolchain, context)

    @staticmethod
    def temporary(toolchain: Toolchain, folder: Path) -> "ModuleCache | None":
        """Make a cache that lasts as long as `folder`, unless the toolchain is a wrapper script."""
        return ModuleCache(folder, 0, toolchain, "") if toolchain.identity() else None

    def entry(self, mlir: str, flags: Sequence[str] | None) -> Path | None:
        """Give the place of a compile's module, or None if that compile must not be cached."""
        if flags is None or any(map(_touches_files, flags)):
            return None
        return self.folder / hashlib.sha256(repr([self.context, flags, mlir]).encode()).hexdigest()

    def fetch(self, entry: Path, module: Path) -> bool:
        try:
            data = entry.read_bytes()
            entry.touch()
        except OSError:
            return False
        if intact := hashlib.sha256(data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]:
            module.write_bytes(data[_DIGEST_BYTES:])
        return intact

    def store(self, entry: Path, module: Path) -> None:
        """Keep a module. Errors are ignored, since a cache that is not written only costs time."""
        data = module.read_bytes()
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            entry.write_bytes(hashlib.sha256(data).digest() + data)

    def trim(self) -> None:
        """Delete the modules that were used longest ago, until the rest fit the limit."""
        with contextlib.suppress(OSError):
            entries = [(path.stat(), path) for path in self.folder.iterdir()]
            total = 0
            for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                if (total := total + stat.st_size) > self.limit:
                    path.unlink()
