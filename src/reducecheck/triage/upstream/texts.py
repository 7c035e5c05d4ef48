"""Renders the templates of an upstream reproducer."""

from pathlib import Path

from reducecheck.report.markup import MARKDOWN_FILTERS
from reducecheck.resources import templates_in

_TEMPLATES = templates_in(Path(__file__).parent / "templates", **MARKDOWN_FILTERS)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(**values)
