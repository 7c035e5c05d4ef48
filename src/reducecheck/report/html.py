"""report.html: one file with no script and nothing to fetch."""

from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from reducecheck.core.report import Exit, Finding, Report, counted
from reducecheck.report import heatmap, overview
from reducecheck.report.markup import printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
)


def _link(bundle: str, name: str) -> str:
    """Always relative: a merged report's paths come from files that anyone could have written."""
    return f"./{quote(bundle, errors='replace')}/{name}"


def _values(finding: Finding) -> list[tuple[str, list[tuple[str, bool]]]]:
    """Each tensor's words, marked where the actual ones differ from the expected."""
    texts, rows = dict(finding.values), []
    for name, text in finding.values:
        words = text.split(" ")
        wanted = texts.get(name.replace("actual", "expected"), text).split(" ")
        if len(wanted) != len(words):  # one of them is abridged to "all ..."
            wanted = [wanted[0], *wanted[-1:] * (len(words) - 1)] if "all" in wanted else words
        rows.append(
            (name, [(word, word != other) for word, other in zip(words, wanted, strict=True)])
        )
    return rows


def to_html(report: Report, strict_known: bool = False) -> str:
    results = {result.id: result for result in report.results}

    def kernel_lines(finding: Finding) -> str:
        """One block of text, which a browser lays out far faster than thousands of table rows."""
        width = max(map(len, finding.kernels))
        lines = []
        for name in finding.kernels:
            verdict = results[name].verdict if name in results else None
            patterns = ", ".join(verdict.failed_patterns) if verdict else ""
            lines.append(f"{name:{width}}  {verdict or ''}  {patterns}".rstrip())
        return "\n".join(lines)

    return _TEMPLATES.get_template("report.html.j2").render(
        report=report, overview=overview, counted=counted, link=_link, values=_values,
        kernel_lines=kernel_lines, headline=report.headline(strict_known),
        clean=report.exit_code(strict_known) is Exit.CLEAN, states=heatmap.STATES,
        known=[finding for finding in report.findings if finding.known],
        by_extent=heatmap.by_extent(report), by_pattern=heatmap.by_pattern(report),
    )  # fmt: skip
