"""report.html."""

from html import escape

from reducecheck.report.markdown import to_markdown
from reducecheck.report.model import Report


def to_html(report: Report, strict_known: bool = False) -> str:
    return f"<!doctype html><meta charset=utf-8><pre>{escape(to_markdown(report, strict_known))}</pre>"
