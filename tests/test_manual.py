"""The commands of the README and the recipes run as they are written, and print what is shown."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_of(page):
    """Give each command of a console block, with the lines that are shown after it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S))
    return [part.splitlines() for part in re.split(r"^\$ ", blocks, flags=re.M)[1:]]


def masked(text):
    """Counts, times and the sizes of vectors differ from machine to machine."""
    return re.sub(r"\d[\d,]*", "N", text)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_print_what_the_page_shows(page, tmp_path):
    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    env, cwd = {**os.environ}, tmp_path
    env["PATH"] = sysconfig.get_path("scripts") + os.pathsep + env["PATH"]
    for command, *shown in commands_of(page):
        if command.startswith("cd "):
            cwd /= command.removeprefix("cd ")
        elif not command.startswith("pip "):  # test_installing.py installs the package
            done = subprocess.run(
                command, shell=True, cwd=cwd, env=env, capture_output=True, text=True
            )
            assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
            for line in shown:
                assert masked(line.removesuffix("...").strip()) in masked(done.stdout), done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]
