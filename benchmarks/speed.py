"""A sweep against its baselines, side by side on one core. Prints ratios, and asserts nothing.

python benchmarks/speed.py [cold] [triage] [listing] [scale] [layers] [upstream]
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from mutation import programs

from reducecheck.core.dtypes import Tensor, dtype_of
from reducecheck.engine.stored import load_report
from reducecheck.generate.ids import parse_id
from reducecheck.generate.source import render_module
from reducecheck.toolchain.find import resolve

SCRIPTS = Path(sys.executable).parent
TARGET = "x86-64-v3"
FLAGS = ["--iree-hal-target-backends=llvm-cpu", f"--iree-llvmcpu-target-cpu={TARGET}"]
SELECTION = f"--op max --op min --op softmax --dtype f32 --target {TARGET} --frontend linalg"
MODULE = 24  # functions
INPUTS = 18  # for each kernel in the loop by hand
SAMPLE = 12  # kernels that the loop by hand is timed on


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def reducecheck(folder, words):
    """Run a command, and give the peak memory of its largest process in bytes."""
    command = [sys.executable, "-m", "reducecheck", *words.split()]
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit((folder / "log").read_text())
    return usage.ru_maxrss * 1024


def by_hand(kernels, folder):
    """The console scripts: one compile for each kernel, and one process for each input."""
    for kernel in kernels:
        (folder / "k.mlir").write_text(render_module([kernel]))
        command = [SCRIPTS / "iree-compile", "k.mlir", *FLAGS, "-o", "k.vmfb"]
        subprocess.run(command, cwd=folder, check=True)
        stack = next(kernel.feeds(0, ["normal"])).arguments[0]
        for values in itertools.islice(itertools.cycle(stack), INPUTS):
            np.ascontiguousarray(values).tofile(folder / "in.bin")
            command = [SCRIPTS / "iree-run-module", "--device=local-sync", "--module=k.vmfb"]
            command += ["--function=f", f"--input={Tensor(values.shape, dtype_of(values))}=@in.bin"]
            command += ["--output=@out.bin"]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def compile_only(modules, folder):
    compiler = resolve(None).compiler
    for mlir in modules:
        command = [compiler, "-", *FLAGS, "--mlir-disable-threading", "-o", folder / "m.vmfb"]
        subprocess.run(command, input=mlir.encode(), check=True)


def row(ratio, measured, goal):
    print(f"| {ratio} | {measured} | {goal} |", flush=True)


def cold(folder):
    """The sweep is a whole process, from its start to its exit, as a user waits for it."""
    os.environ["REDUCECHECK_CACHE"] = str(folder / "cache")
    sweep = f"sweep {SELECTION} --jobs 1 --no-shrink"
    first, second = (timed(reducecheck, folder, sweep) for _ in range(2))
    del os.environ["REDUCECHECK_CACHE"]
    kernels = [parse_id(result.id) for result in load_report(folder / "reducecheck-out").results]
    modules = [render_module(kernels[i : i + MODULE]) for i in range(0, len(kernels), MODULE)]
    floor = timed(compile_only, modules, folder)
    sample = kernels[:: len(kernels) // SAMPLE]
    hand = timed(by_hand, sample, folder) * len(kernels) / len(sample)
    row("a sweep to the bare compile", f"{first / floor:.2f}", "1.15")
    row("the loop by hand to a sweep", f"{hand / first:.1f}", "10")
    row("a second sweep to the first", f"{second / first:.2f}", "")


def triage(folder):
    resolve("3.12.0")
    smoke = "sweep --suite smoke --iree 3.12.0 --jobs 1 --no-cache"
    bare, full = (timed(reducecheck, folder, smoke + more) for more in (" --no-shrink", ""))
    row("a failing sweep with triage to one without", f"{full / bare:.2f}", "1.8")


def listing(folder):
    small, whole = (timed(reducecheck, folder, f"list --suite {s}") for s in ("smoke", "nightly"))
    row("listing the nightly to listing the smoke suite", f"{whole / small:.0f}", "")


def growth(folder, commands):
    """Compare the time and the memory of the second command with those of the first."""
    figures = []
    for command in commands:
        start = time.perf_counter()
        peak = reducecheck(folder, command)
        figures.append((time.perf_counter() - start, peak))
    return "{:.1f} in time, {:.1f} in memory".format(*np.divide(figures[1], figures[0]))


def layers(folder):
    for count in (4, 40):
        mlir, (x,) = programs.stack("f32", 64, count)
        (folder / f"{count}.mlir").write_text(mlir)
        np.save(folder / "x.npy", x)
    checks = (f"check {count}.mlir --input x.npy" for count in (4, 40))
    row("a check of 40 layers to one of 4", growth(folder, checks), "11")


def scale(folder):
    def grid(count):
        shapes = "".join(f" --shape {2 + n % 7}x{17 + n}" for n in range(count))
        return f"--op max --variant maximumf --dtype f32 --static --init identity{shapes}"

    for what, selection in (("kernels", grid), ("programs", lambda count: f"--programs {count}")):
        sweeps = (f"sweep {selection(n)} --jobs 1 --no-cache --no-shrink" for n in (25, 250))
        row(f"250 {what} to 25", growth(folder, sweeps), "")


def upstream(folder):
    reducecheck(folder, "sweep --suite smoke --mlir 22 --jobs 1 --no-cache --no-shrink")
    results = load_report(folder / "reducecheck-out").results
    each = 1000 * sum(result.seconds for result in results) / len(results)
    row("a kernel on MLIR 22, which is no ratio", f"{each:.0f} ms", "60 ms")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Ratio | Measured | Goal |\n|---|---|---|")
    parts = {own.__name__: own for own in (cold, triage, listing, scale, layers, upstream)}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name))
