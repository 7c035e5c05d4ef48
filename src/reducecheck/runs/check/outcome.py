"""The report on one function, which need not be any kernel of ours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree as xml

from reducecheck.core.report import Report, counted
from reducecheck.core.verdict import Status, Verdict
from reducecheck.report import overview
from reducecheck.report.folder import OutFolder
from reducecheck.report.junit import to_junit
from reducecheck.report.markup import printable
from reducecheck.report.write import write_report


@dataclass(frozen=True, kw_only=True)
class FileReport(Report):
    """Counts the function's own verdict, since `results` has it only if it was recognised."""

    name: str
    judged_by: str
    verdict: Verdict

    @property
    def checks(self) -> int:
        return self.verdict.checks

    def counts(self) -> str:
        return (
            f"1 {self.verdict.status}" if self.results else f"the function: {self.verdict.status}"
        )

    def unsupported(self) -> list[tuple[str, str, int]]:
        skipped = self.verdict.status is Status.UNSUPPORTED
        return [(self.verdict.stage, self.verdict.symptom, 1)] if skipped else []

    def headline(self, strict_known: bool = False) -> str:
        passed = self.verdict.status is Status.PASS
        return "The function passes." if passed else super().headline(strict_known)

    def write(self, out: OutFolder) -> None:
        write_report(self, out)
        if self.verdict.status is Status.PASS and not self.results:
            # CI systems take a file without a test case for a run that did not happen.
            root = xml.fromstring(to_junit(self).encode())
            xml.SubElement(root[0], "testcase", classname="check", name=printable(self.name))
            for element in (root, root[0]):
                element.set("tests", "1")
            out.write("junit.xml", xml.tostring(root, "utf-8", xml_declaration=True).decode())

    def lines(self, out: Path) -> Iterator[str]:
        """For the terminal."""
        checks = f", {counted(self.checks, 'check')}" if self.checks else ""
        yield f"IREE {self.toolchain.version}: {self.name}: {self.verdict.status}{checks}"
        for result in self.results:
            yield f"recognised as {result.kernel.id}"
        if self.verdict.status is Status.PASS:
            yield f"compared with {self.judged_by}"
        for finding in self.findings:
            yield ""
            yield finding.title
            details = overview.facts(finding) + re.findall(r"error: .*", finding.stderr)[:3]
            details += [overview.rerun_command(self, finding.minimal)] if finding.minimal else []
            yield from (f"   {line}" for line in details)
            yield f"   bundle: {out / str(finding.bundle)}"
            yield ""
        yield f"{self.headline()} Report: {out / 'report.html'}"
