"""The releases that can be installed, oldest first.

uv installs them, so uv is asked, and its index, credentials and certificates apply. It has no
command that lists versions: we ask for the newest one, then for the newest below that, and so on.
Nightlies number in the hundreds, so they are read from their page of links instead.
"""

import configparser
import html
import http.client
import os
import re
import sys
import urllib.parse
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs
import uv
from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.versions import (
    NIGHTLY_LINKS,
    OLDEST,
    is_dated,
    is_release,
    packages,
    release_key,
)

_FIRST_NUMBERED = "2.9.0"
_COMPILERS = (packages(OLDEST)[0], packages(_FIRST_NUMBERED)[0])
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_CONFIG_FILE")


def index_environment() -> dict[str, str]:
    """What makes uv use pip's index, which it otherwise ignores. uv's own settings come first."""
    here, user = Path.cwd(), platformdirs.user_config_path()
    folders = (here, *here.parents, user / "uv", Path("/etc/uv"))
    if any(map(os.environ.get, _UV_INDEX_VARIABLES)) or any(
        (folder / "uv.toml").is_file() for folder in folders
    ):
        return {}
    files: list[str | Path] = [
        "/etc/pip.conf", Path.home() / ".pip/pip.conf", user / "pip/pip.conf",
        Path(sys.prefix, "pip.conf"), os.environ.get("PIP_CONFIG_FILE", ""),
    ]  # fmt: skip
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read([] if files[-1] == os.devnull else files, encoding="utf-8")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise CannotCheck(f"cannot read pip's settings: {' '.join(str(error).split())}") from None
    stated = (settings.get(section, "index-url", fallback="") for section in ("install", "global"))
    index = os.environ.get("PIP_INDEX_URL") or next(filter(None, stated), "")
    return {"UV_DEFAULT_INDEX": index} if index else {}


def _newest(requirement: str, prereleases: bool) -> str | None:
    with process.scratch() as folder:
        (folder / "wanted.in").write_text(requirement)
        # Universal, so that a release counts even if it has no wheel for the Python we run on.
        command: list[str | Path] = [
            uv.find_uv_bin(), "pip", "compile", folder / "wanted.in", "--quiet", "--color=never",
            "--no-deps", "--no-header", "--no-annotate", "--only-binary=:all:", "--universal",
            "--python", sys.executable, "--python-version=3.11",
            f"--prerelease={'allow' if prereleases else 'disallow'}",
        ]  # fmt: skip
        finished = process.run(command, timeout=600, env=index_environment())
    said = " ".join(finished.stderr.split())
    if finished.code == 0:
        versions = re.findall(r"^[\w-]+==([^\s;]+)", finished.stdout, re.MULTILINE)
        return max(filter(is_release, versions), key=release_key, default=None)
    if "No solution found" in said and not re.search("network was disabled|40[13] ", said):
        return None
    raise CannotCheck(f"cannot list IREE's releases: {said[:400] or 'the index does not answer'}")


def _on_index(oldest: str, newest: str | None, prereleases: bool) -> Iterator[str]:
    for package, dated in zip(_COMPILERS, (True, False), strict=True):
        if (dated and not is_dated(oldest)) or (not dated and newest and is_dated(newest)):
            continue
        floor = oldest if is_dated(oldest) == dated else "0"
        ceiling = f",<={newest}" if newest and is_dated(newest) == dated else ""
        while found := _newest(f"{package}>={floor}{ceiling}", prereleases):
            yield found
            # `<3.2.0` would leave out the nightlies that led up to 3.2.0.
            ceiling = f",<={found},!={found}"


def _file_names(link: str) -> list[str]:
    address = urllib.parse.urlsplit(link)
    if address.scheme in ("http", "https"):
        try:
            with urllib.request.urlopen(link, timeout=60) as response:
                page = response.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            shown = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
            raise CannotCheck(f"cannot list the nightlies at {shown}: {error}") from None
    else:
        path = Path(urllib.request.url2pathname(address.path) if address.scheme == "file" else link)
        try:
            if path.is_dir():
                return [file.name for file in path.iterdir()]
            page = path.read_bytes()
        except OSError as error:
            raise BadInput(f"cannot read --find-links {link}: {error.strerror}") from None
    targets = re.findall(r"""href\s*=\s*["']?([^"'\s>#?]+)""", page.decode(errors="replace"), re.I)
    return [urllib.parse.unquote(html.unescape(target)).rpartition("/")[2] for target in targets]


def _linked(links: Sequence[str]) -> set[str]:
    """A night counts only if both its compiler and its runtime were built for this platform."""
    platforms, wheels = {"any", *tags.platform_tags()}, set[tuple[str, str]]()
    for file in (name for link in links for name in _file_names(link)):
        try:
            package, version, _, built_for = parse_wheel_filename(file)
        except InvalidWheelFilename:
            continue
        if is_release(str(version)) and any(tag.platform in platforms for tag in built_for):
            wheels.add((package, str(version)))
    return {
        version
        for _, version in wheels
        if all((package, version) in wheels for package in packages(version))
    }


def published(
    nightlies: bool = False,
    links: Sequence[str] = (),
    oldest: str = OLDEST,
    newest: str | None = None,
) -> list[str]:
    """The index's releases, and those of `links`, which for `nightlies` default to IREE's own.

    `oldest` and `newest` are included, and spare the index the questions outside them.
    """
    oldest = max(oldest, OLDEST, key=release_key)
    found = _linked(links or ([NIGHTLY_LINKS] if nightlies else []))
    found.update(_on_index(oldest, newest, nightlies))
    if not found and oldest == OLDEST and not newest:
        raise CannotCheck(f"cannot list IREE's releases: the index has no {_COMPILERS[1]}")
    low, high = release_key(oldest), release_key(newest) if newest else None
    wanted = (r for r in found if low <= release_key(r) and (not high or release_key(r) <= high))
    return sorted(wanted, key=release_key)


def newest_nightly(links: Sequence[str] = ()) -> str:
    links = links or [NIGHTLY_LINKS]
    nightlies = [release for release in _linked(links) if "rc" in release]
    if not nightlies:
        raise CannotCheck(f"no IREE nightly is listed at {', '.join(links)}")
    return max(nightlies, key=release_key)
