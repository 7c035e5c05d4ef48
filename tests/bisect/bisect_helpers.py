"""Real git repositories whose build step selects a real IREE release."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from reducecheck.toolchain.releases.install import (
    NATIVE_COMPILER,
    NATIVE_RUNNER,
    cache_folder,
    install,
)

MINUS_ZERO = "max.maximumf.f32.5x37.ax1.dyn"
RELEASED = Path(__file__).parent.parent / "released/format-1"
# The same fault as a bundle, which takes one compile and one call to test.
BUNDLE = RELEASED / "sweep/findings/01-f32-max-maximumf-is-stuck-at-0"
WRONG, RIGHT = "3.12.0", "3.13.0"
# A CPU with AVX512-FP16 needs no fmaxf, so the f16 kernel names an older one.
F16_SOFTMAX = "softmax.linalg.f16.10x3.ax1.cpu-x86-64-v3"
F32_SOFTMAX = "softmax.linalg.f32.5x37.ax1"
JULY, AUGUST = "20240724.964", "20240828.999"

GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "protocol.file.allow",
    "GIT_CONFIG_VALUE_0": "always",
}


class Project:
    def __init__(self, path, create=True):
        self.path = Path(path)
        if create:
            self.path.mkdir(parents=True)
            self.git("init", "-q", "-b", "main")

    def attempt(self, *args):
        who = ["-c", "user.name=A. Hacker", "-c", "user.email=hacker@example.invalid"]
        return subprocess.run(
            ["git", *who, *map(str, args)],
            cwd=self.path,
            env={**os.environ, **GIT_ENV},
            capture_output=True,
            text=True,
        )

    def git(self, *args):
        done = self.attempt(*args)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def commit(self, subject, files=None):
        """`files` maps names to text, or to None to delete. The default is a new file."""
        own = {f"notes/{len(list(self.path.glob('notes/*')))}-{subject[:9]}": subject}
        for name, text in (own if files is None else files).items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text + "\n")
            self.git("add", "--", name)
        self.git("commit", "-q", "-m", subject)
        return self.head

    def branch(self, name, start):
        self.git("checkout", "-q", "-b", name, start)

    def add_submodule(self, source, path):
        self.git("submodule", "add", "-q", source.path, path)
        return Project(self.path / path, create=False)

    def pin(self, subject, inner, commit):
        inner.git("checkout", "-q", "--detach", commit)
        self.git("add", inner.path)
        return self.commit(subject, {})

    def state(self):
        """All that a bisect must leave as it found it."""
        return [
            self.attempt("symbolic-ref", "HEAD").stdout,
            self.head,
            self.git("for-each-ref"),
            self.git("status", "--porcelain", "--untracked-files=no"),
            self.git("submodule", "status", "--recursive"),
        ]


class Bench:
    """The build takes its release from the checkout, fails if `broken` exists, and logs runs."""

    def __init__(self, folder, *releases, choose="cat release", first=":"):
        self.folder, self.out, self.iree = folder, folder / "out", folder / "built tools"
        for release in releases:
            install(release)
        script = folder / "build.sh"
        script.write_text(f"""set -e
here={shlex.quote(str(folder))}
cache={shlex.quote(str(cache_folder()))}
git rev-parse HEAD >> "$here/builds"
{first}
if [ -e broken ]; then echo 'error: expected a semicolon'; exit 1; fi
release=$({choose})
mkdir -p "$here/built tools"
for tool in {NATIVE_COMPILER} {NATIVE_RUNNER}; do
  wrapper="$here/built tools/${{tool##*/}}"
  printf '#!/bin/sh\\nexec "%s" "$@"\\n' "$cache/$release/$tool" > "$wrapper"
  chmod +x "$wrapper"
done
""")
        self.build = f"sh {shlex.quote(str(script))}"

    def options(self, project):
        return [
            "--repo",
            project.path,
            "--build",
            self.build,
            "--iree",
            self.iree,
            "--out",
            self.out,
        ]

    @property
    def builds(self):
        file = self.folder / "builds"
        return file.read_text().split() if file.exists() else []

    @property
    def report(self):
        return json.loads((self.out / "bisect.json").read_text())

    def verdicts(self):
        return {step["at"]: step["verdict"] for step in self.report["steps"]}


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def forked_llvm(folder, fix_is_carried=False):
    """An IREE whose last commit moves its LLVM up by two commits, and swaps a carried one."""
    llvm, at = Project(folder / "llvm"), {}
    at["u0"] = llvm.commit("Start", {"release": WRONG})
    at["u1"] = llvm.commit("Tidy")
    at["u2"] = llvm.commit("Pad with -inf", None if fix_is_carried else {"release": RIGHT})
    llvm.branch("old", at["u0"])
    at["kept before"] = llvm.commit("Carry a revert", {"carried": "revert"})
    at["old"] = llvm.commit("Carry a hack", {"release": RIGHT} if fix_is_carried else {"hack": ""})
    llvm.branch("new", at["u2"])
    at["kept"] = llvm.commit("Carry a revert", {"carried": "revert"})
    at["new"] = llvm.commit("Carry a pick", {"pick": ""})
    llvm.git("checkout", "-q", "main")

    iree = Project(folder / "iree")
    inner = iree.add_submodule(llvm, "third_party/llvm-project")
    at["before"] = iree.pin("Start", inner, at["old"])
    at["integrate"] = iree.pin("Integrate LLVM", inner, at["new"])
    inner.git("checkout", "-q", "-b", "work")
    return iree, inner, at
