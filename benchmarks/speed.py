"""A sweep against two baselines, side by side on one core. Prints ratios; asserts nothing.

python benchmarks/speed.py [--suite NAME]
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Tensor, dtype_of
from reducecheck.engine.execute import Engine
from reducecheck.generate.cost import batches
from reducecheck.generate.inputs import feeds
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.source import programs_of, render_module
from reducecheck.generate.suite import Grid
from reducecheck.report.store import load_report
from reducecheck.toolchain.find import resolve

SCRIPTS = Path(sys.executable).parent
FLAGS = ["--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host"]
INPUTS = 18
SAMPLE = 12
# f16 is left out: a batch with an f16 maxnumf does not link, so it would have no baseline.
DTYPES = ("f32", "bf16")


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def by_hand(kernel, folder):
    """The console scripts: one compile, and one process for each input."""
    (folder / "k.mlir").write_text(render_module([kernel]))
    command = [SCRIPTS / "iree-compile", "k.mlir", *FLAGS, "-o", "k.vmfb"]
    subprocess.run(command, cwd=folder, check=True)
    stack = next(feeds(kernel, 0, ["normal"])).arguments[0]
    for values in itertools.islice(itertools.cycle(stack), INPUTS):
        np.ascontiguousarray(values).tofile(folder / "in.bin")
        command = [SCRIPTS / "iree-run-module", "--device=local-sync", "--module=k.vmfb"]
        command += ["--function=f", f"--input={Tensor(values.shape, dtype_of(values))}=@in.bin"]
        command += ["--output=@out.bin"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def compile_only(kernels):
    toolchain = resolve(None)
    for batch in batches(kernels, 1):
        with Engine(toolchain, 600).compiled(*programs_of(batch)):
            pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="default")
    suite = parser.parse_args().suite
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    kernels = plan(Selection(suite, Grid(dtype=DTYPES))).kernels
    sample = kernels[:: max(1, len(kernels) // SAMPLE)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [SCRIPTS / "reducecheck", "sweep", "--suite", suite, "--jobs=1", "--out", folder]
        command += [f"--dtype={dtype}" for dtype in DTYPES]
        sweep = timed(lambda: subprocess.run(command, check=True, capture_output=True))
        checks = load_report(folder).checks
        floor = timed(lambda: compile_only(kernels))
        hand = timed(lambda: [by_hand(k, folder) for k in sample]) * len(kernels) / len(sample)
    print(f"{len(kernels)} kernels, {checks:,} checks, one core")
    for what, seconds in (("by hand", hand), ("compile only", floor), ("sweep", sweep)):
        print(f"{what:<14}{seconds / len(kernels):.3f} s a kernel")
    print(f"by hand / sweep:      {hand / sweep:.1f} (from {len(sample)} kernels; aim: 6 or more)")
    print(f"sweep / compile only: {sweep / floor:.2f} (aim: 1.5 or less)")


if __name__ == "__main__":
    main()
