"""A check of two pretrained models against one compile of each, on one core. Prints ratios.

The commands share that core at the same time, and their CPU times are compared. The speed of a
virtual machine can halve within a minute, which would otherwise slow only one of them.

python benchmarks/models.py
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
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
    """Give the CPU seconds, and the peak bytes of all its processes together."""
    process, peak = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, resident(process))
        time.sleep(0.2)
    _, status, usage = ended
    if status:
        sys.exit(f"{command[0]} ended with exit code {os.waitstatus_to_exitcode(status)}")
    return usage.ru_utime + usage.ru_stime, peak


def report(name, model, folder):
    (folder / "model.mlir").write_text(import_onnx(model.file, 600))
    check = ["check", "model.mlir", "--timeout=900"]
    for index, values in enumerate(model.inputs):
        np.save(folder / f"input{index}.npy", values)
        check.append(f"--input=input{index}.npy")
    compile_ = [SCRIPTS / "iree-compile", "model.mlir", *FLAGS, "-o", "m.vmfb"]
    with ThreadPoolExecutor(2) as pool:
        unprobed = pool.submit(
            measured, [sys.executable, "-c", UNPROBED, *check, "--out=a"], folder
        )
        ours = pool.submit(measured, [SCRIPTS / "reducecheck", *check, "--out=b"], folder)
        compiles = [measured(compile_, folder)]
        while not ours.done():
            compiles.append(measured(compile_, folder))
    runs = {
        "iree-compile": np.mean(compiles, axis=0),
        "no probes": unprobed.result(),
        "check": ours.result(),
    }
    for what, (cpu, peak) in runs.items():
        print(f"{name:<10}{what:<14}{cpu:5.1f} CPU s  {peak / 1e9:.1f} GB")
    for what in ("iree-compile", "no probes"):
        print(f"{name:<10}check / {what}: {runs['check'][0] / runs[what][0]:.2f} in CPU time")


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        report("MiniLM", pretrained.minilm(), Path(name))
        report("ResNet-18", pretrained.resnet(name), Path(name))
    print("aim: for MiniLM, at most 1.33 times the time without probes, and under 4 GB")


if __name__ == "__main__":
    main()
