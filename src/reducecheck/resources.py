"""Finds the templates and suites that ship with the package."""

import shlex
from collections.abc import Callable
from pathlib import Path

import jinja2

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the folder inside the package; in a checkout it lies at the top.
MLIR_CASES = next(
    folder
    for folder in (_PACKAGE / "mlir_cases", _PACKAGE.parent.parent / "mlir_cases")
    if folder.is_dir()
)


def templates_in(folder: Path, **filters: Callable[..., str]) -> jinja2.Environment:
    """Load plain-text templates. They can quote a word for a shell with the filter `shell`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(shell=shlex.quote, **filters)
    return templates
