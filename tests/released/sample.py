"""Records what ids mean. Run it with a release on PYTHONPATH: `python sample.py OUT.txt.xz`.

The sample is every fifth id of the nightly, and composed programs of other seeds.
"""

import hashlib
import lzma
import sys
from pathlib import Path

from reducecheck.generate.ids import parse_id
from reducecheck.generate.selection import Selection, plan


def _digest(*parts):
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else str(part).encode())
    return digest.hexdigest()[:10]


def meaning_of(name):
    """Give hashes of a source's MLIR, its reference, how it is compiled, and its inputs."""
    source = parse_id(name)
    program, config = source.program(), source.config
    stacks = (stack for feed in source.feeds() for stack in feed.arguments)
    return [
        _digest(program.mlir),
        _digest(program.reference),
        _digest(config.target, config.flags, config.driver, config.f64, program.echo),
        _digest(*(_digest(stack.shape, stack.dtype, stack.tobytes()) for stack in stacks)),
    ]


if __name__ == "__main__":
    names = sorted(kernel.id for kernel in plan(Selection("nightly")).kernels)[::5]
    names += [f"program.{seed}.{index}" for seed in (1, 7, -3) for index in range(40)]
    lines = (" ".join([name, *meaning_of(name)]) + "\n" for name in names)
    Path(sys.argv[1]).write_bytes(lzma.compress("".join(lines).encode()))
