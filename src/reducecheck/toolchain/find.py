"""Finds the toolchain that a user names."""

from collections.abc import Sequence

from reducecheck.errors import BadInput
from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.iree.toolchain import Iree
from reducecheck.toolchain.upstream.toolchain import Upstream


def resolve(
    spec: str | None,
    links: Sequence[str] = (),
    build: str = "",
    mlir: str | None = None,
    device: str | None = None,
) -> Toolchain:
    """Find a release of IREE, its tools in a folder, or with no `spec` the installed one.

    `mlir` names upstream MLIR in its place. A release is installed on first use, from `links` if
    it is there. Answers about a toolchain are cached, so a folder that was just rebuilt needs a
    new word as `build`.
    """
    refuse_both(spec, mlir)
    found = Iree.find(spec, links, build) if mlir is None else Upstream.find(mlir, build)
    return found if device is None else found.on_device(device)


def refuse_both(iree: str | None, mlir: str | None) -> None:
    if iree is not None and mlir is not None:
        raise BadInput("--mlir stands in for --iree; pass only one of them")
