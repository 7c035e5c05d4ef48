"""A folder that looks like any toolchain, and whose compiler plants a fault."""

import contextlib
import importlib.metadata
import pickle
import shlex
import shutil
import string
import sys
import sysconfig
from pathlib import Path

from reducecheck.toolchain.find import resolve

_HERE = Path(__file__).parent
_LETTERS = "@" + string.ascii_uppercase  # the values of the switch, from 0
_COMPILER = "iree/compiler/_mlir_libs/iree-compile"


class NotPlanted(Exception):
    """A fault of the suite: a mutant did not compile, or its rewrite found no site."""


class Mutator:
    """Several of them may share a `cache` of compiled modules."""

    def __init__(self, folder, cache=None, mlir=None):
        self.folder, self._cache = Path(folder), Path(cache or Path(folder, "cache"))
        for needed in (self.folder, self._cache):
            needed.mkdir(parents=True, exist_ok=True)
        if mlir:
            tools, tool = resolve(None, mlir=mlir), "mlir-opt"
            self._real, runner = tools.opt, tools.runner
        else:
            self._real = importlib.metadata.distribution("iree-base-compiler").locate_file(
                _COMPILER
            )
            tool, runner = "iree-compile", Path(sysconfig.get_path("scripts"), "iree-run-module")
        shutil.copy(_HERE / f"{tool}.sh", self.folder / tool)
        (self.folder / runner.name).symlink_to(runner)

    def _set(self, faults, letter):
        settings = {
            "real": self._real,
            "python": sys.executable,
            "tests": _HERE.parent,
            "cache": self._cache,
            "letter": letter,
        }
        lines = (f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items())
        (self.folder / "settings").write_text("".join(lines))
        (self.folder / "faults").write_bytes(pickle.dumps(tuple(faults)))
        for log in ("planted", "errors"):
            (self.folder / log).write_text("")

    @contextlib.contextmanager
    def planting(self, faults, chosen, loud=False):
        """Give the toolchain's folder. It compiles all `faults` in, and only `chosen` acts.

        With None, no fault acts. A `loud` one puts a glaring value wherever it would act. Leaving
        raises NotPlanted unless the compiles went as planned.
        """
        letter = _LETTERS[faults.index(chosen) + 1 if chosen else 0]
        self._set(faults, letter.lower() if loud else letter)
        yield self.folder
        if errors := (self.folder / "errors").read_text():
            raise NotPlanted(f"it does not compile: {errors[:2000]}")
        planted = set(map(int, (self.folder / "planted").read_text().split()))
        if missing := [fault.name for n, fault in enumerate(faults, 1) if n not in planted]:
            raise NotPlanted(f"no site for {', '.join(missing)}")
