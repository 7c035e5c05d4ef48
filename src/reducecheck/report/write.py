"""Every form of a report, into its folder."""

from reducecheck.core.report import Report
from reducecheck.report.folder import OutFolder
from reducecheck.report.html import to_html
from reducecheck.report.junit import to_junit
from reducecheck.report.markdown import to_markdown
from reducecheck.report.store import to_json

FILES = ("report.json", "junit.xml", "summary.md", "report.html")


def write_report(report: Report, out: OutFolder, strict_known: bool = False) -> None:
    out.write("report.json", to_json(report))
    out.write("junit.xml", to_junit(report, strict_known))
    out.write("summary.md", to_markdown(report, strict_known))
    out.write("report.html", to_html(report, strict_known))
