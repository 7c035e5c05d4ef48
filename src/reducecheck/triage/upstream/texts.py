"""Renders the templates of an upstream reproducer."""

import shlex
from pathlib import Path

import jinja2

from reducecheck.report import markup

_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.filters.update(shell=shlex.quote, text=markup.text, code=markup.code, block=markup.block)


def render(template: str, **values: object) -> str:
    return _JINJA.get_template(template).render(**values)
