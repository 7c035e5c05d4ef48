"""Where the templates and suites are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the folder inside the package; in a checkout it lies at the top.
MLIR_CASES = next(
    folder
    for folder in (_PACKAGE / "mlir_cases", _PACKAGE.parent.parent / "mlir_cases")
    if folder.is_dir()
)
