"""The folder under --out. We replace what we wrote there before, and never touch anything else."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from reducecheck.errors import BadInput
from reducecheck.files import write_whole

_LEDGER = ".reducecheck-files"


class OutFolder:
    """Each file is entered in a ledger before it is written, so a kill leaves no orphan."""

    def __init__(self, path: Path) -> None:
        self.path = path
        ledger = path / _LEDGER
        self._ours = set(ledger.read_text().splitlines()) if ledger.exists() else set()

    def refuse_foreign(self, names: Sequence[str]) -> None:
        for name in names:
            file = self.path / name
            if name not in self._ours and (file.exists() or file.is_symlink()):
                raise BadInput(
                    f"{file} was not written by reducecheck; move it, or pass another --out"
                )

    def claim(self, *names: str) -> Path:
        """The path of the last name."""
        self.refuse_foreign(names)
        self._ours.update(names)
        self._save()
        (self.path / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        return self.path / names[-1]

    def write(self, name: str, text: str) -> None:
        write_whole(self.claim(name), text)

    def adopt(self, source: Path, name: str) -> str:
        """Copy a folder in, under `name` or, if that is taken, a name like it."""
        free, number = name, 1
        while (self.path / free).exists():
            number += 1
            free = f"{name}-{number}"
        files = [
            f"{free}/{file.relative_to(source)}" for file in source.rglob("*") if file.is_file()
        ]
        self.claim(*files)
        shutil.copytree(source, self.path / free, dirs_exist_ok=True)
        return free

    def clear(self, keep: Sequence[str] = ()) -> None:
        root = self.path.resolve()
        for name in [name for name in self._ours if not name.startswith(tuple(keep))]:
            self._ours.discard(name)
            file = self.path / name
            if file.parent.resolve().is_relative_to(root) and not file.is_dir():
                file.unlink(missing_ok=True)
                with contextlib.suppress(OSError):  # a folder that holds something else stays
                    for parent in Path(name).parents[:-1]:
                        (self.path / parent).rmdir()
        self._save()

    def _save(self) -> None:
        write_whole(self.path / _LEDGER, "".join(f"{name}\n" for name in sorted(self._ours)))


@contextlib.contextmanager
def out_folder(path: Path, names: Sequence[str]) -> Iterator[OutFolder]:
    """Locked against another run. `names` are the files that this command is going to write."""
    lock = FileLock(path / ".reducecheck-lock", timeout=0)
    try:
        OutFolder(path).refuse_foreign(names)
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BadInput(f"another reducecheck is writing to {path}; pass another --out") from None
    except OSError as error:
        raise BadInput(f"cannot use --out {path}: {error.strerror}") from None
    try:
        yield OutFolder(path)
    finally:
        lock.release()
