"""A sweep against its baselines, side by side on one core. Prints ratios, and asserts nothing.

python benchmarks/speed.py [cold] [triage] [scale] [upstream]
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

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


def cold(folder):
    os.environ["REDUCECHECK_CACHE"] = str(folder / "cache")
    first, second = (timed(reducecheck, folder, f"sweep {SELECTION} --jobs 1") for _ in range(2))
    del os.environ["REDUCECHECK_CACHE"]
    report = load_report(folder / "reducecheck-out")
    kernels = [parse_id(result.id) for result in report.results]
    modules = [render_module(kernels[i : i + MODULE]) for i in range(0, len(kernels), MODULE)]
    floor = timed(compile_only, modules, folder)
    sample = kernels[:: len(kernels) // SAMPLE]
    hand = timed(by_hand, sample, folder) * len(kernels) / len(sample)
    print(f"{len(kernels)} kernels, {report.checks:,} checks, {first:.1f} s")
    print(f"sweep / compile only:        {first / floor:.2f} (aim: 1.2 or less)")
    print(f"loop by hand / sweep:        {hand / first:.1f} (aim: 9 or more)")
    print(f"second sweep / first:        {second / first:.2f} (aim: 0.4 or less)")


def triage(folder):
    resolve("3.12.0")
    smoke = "sweep --suite smoke --iree 3.12.0 --jobs 1 --no-cache"
    bare, full = (timed(reducecheck, folder, smoke + more) for more in (" --no-shrink", ""))
    print(f"shrink and blame / neither:  {full / bare:.2f} (aim: 2.0 or less)")


def scale(folder):
    def grid(count):
        shapes = "".join(f" --shape {2 + n % 7}x{17 + n}" for n in range(count))
        return f"--op max --variant maximumf --dtype f32 --static --init identity{shapes}"

    for what, selection in (("kernels", grid), ("programs", lambda count: f"--programs {count}")):
        figures = []
        for count in (25, 250):
            start = time.perf_counter()
            peak = reducecheck(folder, f"sweep {selection(count)} --jobs 1 --no-cache --no-shrink")
            figures.append((time.perf_counter() - start, peak))
        seconds, memory = np.divide(figures[1], figures[0])
        print(f"250 {what} / 25:".ljust(29) + f"{seconds:.1f} in time, {memory:.1f} in memory")


def upstream(folder):
    seconds = timed(
        reducecheck, folder, "sweep --suite smoke --mlir 22 --jobs 1 --no-cache --no-shrink"
    )
    results = load_report(folder / "reducecheck-out").results
    own = sum(result.seconds for result in results)
    print(f"a kernel on MLIR 22:         {1000 * own / len(results):.0f} ms (aim: 60 or less)")
    print(f"whole command / its kernels: {seconds / own:.2f}")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    parts = {"cold": cold, "triage": triage, "scale": scale, "upstream": upstream}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name))
