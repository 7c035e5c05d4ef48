"""A check of two pretrained models against one compile of each, on one core. Prints ratios.

python benchmarks/models.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/models"))

import pretrained

from reducecheck.toolchain.iree.onnx import import_onnx

SCRIPTS = Path(sys.executable).parent
FLAGS = ["--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host"]
# Without entry points in its observed copy, a model is neither probed nor repeated.
UNPROBED = """
from reducecheck.cli.main import main
from reducecheck.triage.locate import watch

watch.entries_of = lambda flow, sites: {}
main()
"""


def resident(process):
    try:
        return sum(own.memory_info().rss for own in [process, *process.children(recursive=True)])
    except psutil.Error:  # one of them has just ended
        return 0


def measured(command, folder):
    """Give the seconds, the CPU seconds, and the peak bytes of all its processes together."""
    before, start, peak = psutil.Process().cpu_times(), time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident(process))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{command[0]} ended with exit code {process.returncode}")
    after = psutil.Process().cpu_times()
    cpu = sum(getattr(after, f) - getattr(before, f) for f in ("children_user", "children_system"))
    return time.perf_counter() - start, cpu, peak


def report(name, model, folder):
    (folder / "model.mlir").write_text(import_onnx(model.file, 600))
    check = ["check", "model.mlir"]
    for index, values in enumerate(model.inputs):
        np.save(folder / f"input{index}.npy", values)
        check.append(f"--input=input{index}.npy")
    floor = measured([SCRIPTS / "iree-compile", "model.mlir", *FLAGS, "-o", "m.vmfb"], folder)
    unprobed = measured([sys.executable, "-c", UNPROBED, *check], folder)
    ours = measured([SCRIPTS / "reducecheck", *check], folder)
    runs = {"iree-compile": floor, "no probes": unprobed, "check": ours}
    for what, (seconds, cpu, peak) in runs.items():
        print(f"{name:<10}{what:<14}{seconds:5.1f} s  {cpu:5.1f} CPU s  {peak / 1e9:.1f} GB")
    for what in ("iree-compile", "no probes"):
        seconds, cpu = (ours[at] / runs[what][at] for at in (0, 1))
        print(f"{name:<10}check / {what}: {seconds:.2f} in time, {cpu:.2f} in CPU time")


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        report("MiniLM", pretrained.minilm(), Path(name))
        report("ResNet-18", pretrained.resnet(name), Path(name))
    print("aim: for MiniLM, at most 1.33 times the time without probes, and under 4 GB")


if __name__ == "__main__":
    main()
