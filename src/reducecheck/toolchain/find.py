"""Finds the toolchain that a user names."""

from collections.abc import Sequence

from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.iree.toolchain import Iree


def resolve(spec: str | None, links: Sequence[str] = (), build: str = "") -> Toolchain:
    """Find a release, the tools in a folder, or with no `spec` the installed IREE.

    A release is installed on first use, from `links` if it is there. Answers about a toolchain
    are cached, so a folder that was just rebuilt needs a new word as `build`.
    """
    return Iree.find(spec, links, build)
