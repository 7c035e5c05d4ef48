"""Says how IREE is built from source, for a search that goes on between two releases."""

import re

from reducecheck.toolchain.releases.versions import is_dated, is_nightly

# IREE's optional importers, and the dialects that need each.
_IMPORTERS = {"STABLEHLO": "stablehlo|chlo|vhlo", "TORCH": "torch|tm_tensor", "TOSA": "tosa"}


def git_tag(release: str) -> str:
    prefix = "candidate-" if is_dated(release) else "iree-" if is_nightly(release) else "v"
    return prefix + release


def iree_build_command(mlir: str) -> str:
    """Spell the build of an IREE that can compile `mlir`, without the importers it does not need.

    Warnings are not errors in it, or a newer C++ compiler would refuse old commits.
    """
    used = {name: re.search(rf"\b({dialects})\.", mlir) for name, dialects in _IMPORTERS.items()}
    importers = " ".join(f"-DIREE_INPUT_{name}={'ON' if used[name] else 'OFF'}" for name in used)
    return (
        "cmake -G Ninja -B ../iree-build -S . -DCMAKE_BUILD_TYPE=Release"
        f" -DIREE_ENABLE_ASSERTIONS=ON -DIREE_ENABLE_WERROR_FLAG=OFF {importers}"
        " && cmake --build ../iree-build --target iree-compile iree-run-module"
    )
