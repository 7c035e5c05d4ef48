"""junit.xml: a test case for each kernel. Known failures and unsupported kernels are skipped."""

from xml.etree import ElementTree as xml

from reducecheck.core.report import Exit, Report
from reducecheck.core.verdict import Status
from reducecheck.report import overview
from reducecheck.report.markup import printable


def to_junit(report: Report, strict_known: bool = False) -> str:
    root = xml.Element("testsuites", name="reducecheck")
    suite = xml.SubElement(root, "testsuite", name=printable(report.toolchain.title))

    seconds = {result.id: result.seconds for result in report.results}

    def add(group: str, name: str, outcome: str = "", message: str = "", details: str = "") -> None:
        time = f"{seconds.get(name, 0):.3f}"
        case = xml.SubElement(suite, "testcase", classname=group, name=printable(name), time=time)
        if outcome:
            xml.SubElement(case, outcome, message=printable(message)).text = printable(details)

    titles = {name: finding.title for finding in report.findings for name in finding.kernels}
    for result in report.results:
        name, verdict = result.id, result.verdict
        group = ".".join(filter(None, map(result.parameter, ("op", "variant")))) or "check"
        if result.known:
            add(group, name, "skipped", f"known: {result.known}")
        elif name in report.lost:
            add(group, name, "failure", f"it passed the night before, and is now {verdict}")
        elif verdict.status is Status.UNSUPPORTED:
            add(group, name, "skipped", str(verdict))
        elif verdict.status.failed:
            details = [
                titles.get(name),
                verdict.example,
                overview.rerun_command(report, name) if result.parameters else "",
                verdict.stderr[:2000],
            ]
            add(group, name, "failure", str(verdict), "\n".join(map(str, filter(None, details))))
        else:
            add(group, name)
    for finding in report.new:
        if not finding.kernels:  # release 6db2e46 gave a user's function no result
            add(
                "check",
                finding.title,
                "failure",
                str(finding.status),
                "\n".join(finding.facts),
            )
    for reason in report.fixed if strict_known else ():
        add("known", reason, "failure", "this known failure no longer fails")
    if report.exit_code() in (Exit.CANNOT_CHECK, Exit.INTERRUPTED):
        add("reducecheck", "the run", "error", report.headline())

    counts = {"tests": len(suite), "time": report.run.seconds}
    for key, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        counts[key] = len(suite.findall(f"testcase/{tag}"))
    for key, value in counts.items():
        suite.set(key, str(value))
        if key != "skipped":  # not an attribute of the root in the common schema
            root.set(key, str(value))
    xml.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + xml.tostring(root, "unicode") + "\n"
