"""The interpreter against the goldens written by hand. Prints ratios; asserts nothing.

python benchmarks/oracle.py
"""

import math
import multiprocessing
import random
import resource
import sys
import time
from pathlib import Path

import numpy as np

from reducecheck.core.feed import Feed
from reducecheck.engine.expect import Oracle
from reducecheck.generate.ids import parse_id
from reducecheck.generate.kernel import is_row_kernel
from reducecheck.generate.selection import Selection, plan
from reducecheck.oracle.diff import diff

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from goldens.kernels import expectations

LARGE = [f"softmax.{variant}.f32.2x24x1178x1178.ax3" for variant in ("linalg", "maximumf")]
SAMPLE = 300


def by_hand(kernel):
    return lambda feed: (kernel.results(feed.shape), expectations(kernel, feed))


def interpreted(kernel):
    expect = Oracle(kernel.program()).expect

    def accepted(feed):
        expected = expect(feed)
        return expected.types, expected.accepted()

    return accepted


def large_softmax(oracle, id_):
    """The CPU time to judge one right call, and the peak memory of the process."""
    kernel = parse_id(id_)
    x = np.random.default_rng(0).standard_normal(kernel.shape, np.float32)
    y = x - x.max(axis=-1, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(axis=-1, keepdims=True)
    feed, start = Feed.single([x], "normal"), time.process_time()
    found = diff(feed, *oracle(kernel)(feed), [y[None]])
    if found.symptoms or not found.checked.all():
        raise SystemExit(f"{id_} was not judged right")
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for id_ in LARGE:
            old, new = (pool.apply(large_softmax, (o, id_)) for o in (by_hand, interpreted))
            print(f"{id_}: {new[0] / old[0]:.2f} x the time, {new[1] / old[1]:.2f} x the memory")

    without_goldens = set(plan(Selection("around")).kernels)
    nightly = plan(Selection("nightly")).kernels
    kernels = [k for k in nightly if is_row_kernel(k) and k not in without_goldens]
    seconds = {by_hand: 0.0, interpreted: 0.0}
    for kernel in random.Random(0).sample(
        [k for k in kernels if math.prod(k.shape) < 2**21], SAMPLE
    ):
        feeds = list(kernel.feeds())
        for oracle in seconds:
            start, accepted = time.process_time(), oracle(kernel)
            for feed in feeds:
                for _ in accepted(feed)[1]:
                    pass
            seconds[oracle] += time.process_time() - start
    old, new = seconds.values()
    extra = (new - old) / SAMPLE * 1e3
    print(f"{SAMPLE} nightly kernels: {new / old:.2f} x the time, {extra:+.0f} ms each")


if __name__ == "__main__":
    main()
