"""Bisects LLVM 19's own source, with a build that really compiles it.

The build compiles the file that holds the fault, and links it in front of the distribution's static
MLIR libraries. That takes half a minute, where a whole mlir-opt would take an hour.
"""

import json
import re
import subprocess
from types import SimpleNamespace

import pytest
from bisect_helpers import Project
from upstream_helpers import LLVM_19, needs_mlir_19

pytestmark = [pytest.mark.slow, needs_mlir_19]

FILE = "mlir/lib/Conversion/VectorToLLVM/ConvertVectorToLLVM.cpp"
OTHER = "mlir/lib/Conversion/VectorToLLVM/CMakeLists.txt"
# Objects are kept by the hash of their source, as ccache would keep them.
BUILD = f"""set -e
object=../build/$(git hash-object {FILE}).o
dev=../dev{LLVM_19}
mkdir -p ../build/bin
[ -e $object ] || g++ -std=c++17 -w -DNDEBUG -I$dev/include -c {FILE} -o $object
g++ $object -o ../build/bin/mlir-opt -Wl,--start-group $dev/lib/libMLIR*.a -Wl,--end-group \\
  -l:libLLVM.so.19.1
ln -sf {LLVM_19}/bin/mlir-cpu-runner ../build/bin/
"""


def download_source(folder):
    """Fetches the distribution's source package, without root or a change to apt's settings."""
    listing = ["--format", "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)", "Identifier: Packages"]
    sources = subprocess.check_output(["apt-get", "indextargets", *listing], text=True)
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "sources.list").write_text("\n".join(set(sources.splitlines())) + "\n")
    settings = {
        "Etc::SourceList": folder / "sources.list", "Etc::SourceParts": "-",
        "State::Lists": folder / "lists", "Cache": folder,
    }  # fmt: skip
    apt = ["apt-get", "-qq", *(f"-oDir::{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], cwd=folder)  # a third party's repository may have no sources
    subprocess.run([*apt, "source", "--download-only", "llvm-toolchain-19"], cwd=folder, check=True)
    [archive] = folder.glob("*.orig.tar.xz")
    return archive


def unpack_libraries(folder):
    """They are not installed, because Debian's MLIR 19 libraries conflict with those of 22."""
    folder.mkdir()
    subprocess.run(["apt-get", "download", "libmlir-19-dev", "llvm-19-dev"], cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, folder], check=True)


@pytest.fixture(scope="module")
def llvm(tmp_path_factory):
    archive = download_source(tmp_path_factory.mktemp("apt"))
    project = Project(tmp_path_factory.mktemp("llvm") / "llvm-project")
    unpack_libraries(project.path.parent / "dev")
    only = ["--strip-components=1", "--wildcards", "*/mlir/lib/Conversion"]
    subprocess.run(["tar", "-xf", archive, "-C", project.path, *only], check=True)
    project.git("add", ".")

    def edit(subject, file, pattern, replacement):
        text, count = re.subn(pattern, replacement, (project.path / file).read_text(), count=1)
        assert count, f"{file} has no {pattern}"
        return project.commit(subject, {file: text.removesuffix("\n")})

    at = SimpleNamespace(start=project.commit("LLVM 19", {}), project=project)
    project.branch("upstream", "main")
    edit("Comment the build", OTHER, "^", "# Vector ops to the LLVM dialect.\n")
    edit("Comment the patterns", FILE, "^", "// Harmless.\n")
    at.broken = edit("Include a new header", FILE, "#include", '#include "Missing.h"\n#include')
    edit("Do without the header", FILE, '#include "Missing.h"\n', "")
    at.fix = edit(
        "Fill the masked lanes of maximumf with -inf", FILE,
        r"(getMaskNeutralValue\(MaskNeutralFMaximum,[^}]*APFloat::)getSmallest", r"\1getInf",
    )  # fmt: skip
    edit("Comment the build again", OTHER, "^", "# Harmless.\n")
    return at


def bisect(run, llvm, bundle, out, kind, *arguments):
    path, before = llvm.project.path, llvm.project.state()
    where = ["--repo", path, "--build", BUILD, "--mlir", path.parent / "build", "--out", out]
    done = run("bisect", kind, bundle, *where, *arguments)
    assert done.returncode == 0, done.stderr
    assert llvm.project.state() == before
    return json.loads((out / "bisect.json").read_text())


def test_commits_names_the_fix_past_a_commit_that_does_not_compile(
    run, llvm, upstream_bundle, tmp_path
):
    report = bisect(run, llvm, upstream_bundle, tmp_path, "commits", "--from=main", "--to=upstream")
    assert (report["direction"], report["culprits"]) == ("fixed", [llvm.fix])
    [skipped] = [step for step in report["steps"] if step["verdict"] == "untestable"]
    assert skipped["at"] == llvm.broken
    assert "Missing.h" in (tmp_path / skipped["log"]).read_text()


def test_picks_needs_only_the_fix(run, llvm, upstream_bundle, tmp_path):
    picks = ["--base=main", "--pick=main..upstream", "--suite=smoke", "--schedule=inner_reduction8"]
    report = bisect(run, llvm, upstream_bundle, tmp_path, "picks", *picks)
    assert (report["direction"], report["culprits"]) == ("fixed", [llvm.fix])
    assert (len(report["not_needed"]), report["swept"]) == (5, True)
    assert "max.maximumf.f32.5x37.ax1.by-inner_reduction8" in report["fixed"]
    assert not report["newly_broken"]
