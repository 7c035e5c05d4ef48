"""The folder under --out.

A command replaces what the same command wrote there before. It never touches a file that it did not
write, and never deletes one that the user has changed since.
"""

import contextlib
import hashlib
import itertools
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from reducecheck.errors import BadInput
from reducecheck.files import write_whole

_LEDGER = ".reducecheck-files"
_UNSEALED = ""  # in place of a digest: the file is still being written
_UNKNOWN = "?"  # in place of a digest: the ledger is of format 1, which lists names alone


@dataclass(frozen=True)
class _LedgerLine:
    command: str = "sweep"  # the one that wrote the file
    digest: str = _UNKNOWN


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _free_name(names: Iterator[Path]) -> Path:
    return next(path for path in names if not path.exists())


class OutFolder:
    """Each file is entered in a ledger before it is written, so a kill leaves no orphan."""

    def __init__(self, path: Path, command: str) -> None:
        self.path, self._command = path, command
        self._ours: dict[str, _LedgerLine] = {}
        self._outdated: set[str] = set()  # files of an earlier run, which this one will replace
        self._last_written = 0.0
        if (ledger := path / _LEDGER).exists():
            self._last_written = ledger.stat().st_mtime
            for line in ledger.read_text(encoding="utf-8").splitlines():
                name, *rest = line.split("\t")
                self._ours[name] = _LedgerLine(*rest[:2])

    def refuse_foreign(self, names: Sequence[str]) -> None:
        for name in names:
            file = self.path / name
            if name not in self._ours and (file.exists() or file.is_symlink()):
                raise BadInput(
                    f"{file} was not written by reducecheck; move it, or pass another --out"
                )

    def wrote(self, name: str) -> bool:
        return name in self._ours

    def _changed(self, name: str) -> bool:
        file, digest = self.path / name, self._ours[name].digest
        if digest == _UNSEALED or not file.is_file():
            return False
        if digest == _UNKNOWN:  # a bundle is then kept for safety, and a report goes by its time
            return file.parent != self.path or file.stat().st_mtime > self._last_written + 2
        return digest != _digest(file)

    def _set_aside_if_changed(self, name: str) -> None:
        if name in self._ours and self._changed(name):
            file = self.path / name
            marks = (f".edited{number or ''}" for number in itertools.count())
            file.rename(_free_name(file.with_stem(file.stem + mark) for mark in marks))

    def claim(self, *names: str) -> Path:
        """Enter files that the caller is going to write, and give the path of the last."""
        self.refuse_foreign(names)
        for name in names:
            self._set_aside_if_changed(name)
            self._ours[name] = _LedgerLine(self._command, _UNSEALED)
            self._outdated.discard(name)
        (self.path / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        self._save()
        return self.path / names[-1]

    def _seal(self, *names: str) -> None:
        for name in names:
            self._ours[name] = _LedgerLine(self._command, _digest(self.path / name))
        self._save()

    def write(self, name: str, text: str) -> None:
        write_whole(self.claim(name), text)
        self._seal(name)

    def adopt(self, source: Path, name: str) -> str:
        """Copy a folder in, under `name` or, if that is taken, a name like it."""
        if earlier := {own for own in self._outdated if own.startswith(f"{name}/")}:
            self.copy_in(source, name)
            self._remove_all(earlier & self._outdated)
            return name
        endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        target = _free_name(self.path / f"{name}{ending}" for ending in endings)
        free = str(target.relative_to(self.path))
        self.copy_in(source, free)
        return free

    def copy_in(self, source: Path, name: str = "") -> None:
        """Copy the files of a folder into the subfolder `name`, or else into this folder itself."""
        files = [str(name / f.relative_to(source)) for f in source.rglob("*") if f.is_file()]
        self.claim(*files)
        for file in files:
            (self.path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / Path(file).relative_to(name), self.path / file)
            if file.endswith(".sh"):  # a CI artifact loses its permissions
                (self.path / file).chmod(0o755)
        self._seal(*files)

    def remove(self, name: str) -> None:
        """Delete a file of ours. If the user has changed it, it gets another name instead."""
        file = self.path / name
        inside = file.parent.resolve().is_relative_to(self.path.resolve())
        if name in self._ours and inside and not file.is_dir():
            self._set_aside_if_changed(name)
            file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # a folder that holds something else stays
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()
        self._ours.pop(name, None)

    def outdate(self, keep: Sequence[str] = ()) -> None:
        """Mark what this command wrote before for `clear`. A bundle with an edited file stays."""
        own = [name for name, line in self._ours.items() if line.command == self._command]
        bundles = {name: "/".join(Path(name).parts[:2]) for name in own if name.count("/") > 1}
        edited = {bundle for name, bundle in bundles.items() if self._changed(name)}
        for name in own:
            if bundles.get(name) in edited:
                del self._ours[name]  # it is the user's from now on
            elif not name.startswith(tuple(keep)):
                self._outdated.add(name)

    def clear(self) -> None:
        """Delete the outdated files that have not been written again."""
        self._remove_all(self._outdated)

    def _remove_all(self, names: set[str]) -> None:
        for name in sorted(names):
            self.remove(name)
        self._outdated -= names
        self._save()

    def _save(self) -> None:
        lines = (f"{name}\t{line.command}\t{line.digest}\n" for name, line in self._ours.items())
        write_whole(self.path / _LEDGER, "".join(sorted(lines)))


@contextlib.contextmanager
def out_folder(path: Path, names: Sequence[str], command: str = "sweep") -> Iterator[OutFolder]:
    """Lock the folder against another run. `names` are the files that `command` will write."""
    lock = FileLock(path / ".reducecheck-lock", timeout=0)
    try:
        OutFolder(path, command).refuse_foreign(names)
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BadInput(f"another reducecheck is writing to {path}; pass another --out") from None
    except OSError as error:
        raise BadInput(f"cannot use --out {path}: {error.strerror}") from None
    try:
        for left in path.glob(".*.partial"):  # by a run that was killed
            left.unlink(missing_ok=True)
        yield OutFolder(path, command)
    finally:
        lock.release()
