"""Lists the releases that can be installed, oldest first.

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
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import platformdirs
import uv
from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.releases.versions import (
    NIGHTLY_LINKS,
    OLDEST,
    ReleaseKey,
    is_dated,
    is_nightly,
    is_release,
    packages,
    release_key,
    series,
)

_FIRST_NUMBERED = "2.9.0"
_COMPILERS = (packages(OLDEST)[0], packages(_FIRST_NUMBERED)[0])
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_CONFIG_FILE")


def index_environment() -> dict[str, str]:
    """Return the variables that point uv at pip's index, unless uv has settings of its own."""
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
    """List the index's releases from the series of `oldest` to the series of `newest`."""
    oldest = series(oldest) + ("rc0" if prereleases and not is_dated(oldest) else "")
    newest = newest and series(newest)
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


def linked(links: Sequence[str]) -> set[str]:
    """List the releases that have both a compiler and a runtime for this platform in `links`."""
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


def between(
    oldest: str,
    newest: str | None,
    nightlies: bool,
    also: Iterable[str] = (),
    key: Callable[[str], ReleaseKey] = release_key,
) -> list[str]:
    """List the index's releases and those in `also`, from `oldest` to `newest` inclusive.

    `key` may be costly, so it is asked only about releases in the series of that range.
    """

    def in_range(release: str, key: Callable[[str], ReleaseKey]) -> bool:
        return key(oldest) <= key(release) and (not newest or key(release) <= key(newest))

    found = {*also, *_on_index(oldest, newest, nightlies)}
    near = (r for r in found if in_range(r, lambda release: release_key(series(release))))
    # A nightly comes just before the stable release that was made from it.
    return sorted((r for r in near if in_range(r, key)), key=lambda r: (key(r), not is_nightly(r)))


def published(
    nightlies: bool = False,
    links: Sequence[str] = (),
    oldest: str = OLDEST,
    newest: str | None = None,
) -> list[str]:
    """List the index's releases and those of `links`. With `nightlies`, IREE's are the default."""
    oldest = max(oldest, OLDEST, key=release_key)
    also = linked(links or ([NIGHTLY_LINKS] if nightlies else []))
    found = between(oldest, newest, nightlies, also)
    if not found and oldest == OLDEST and not newest:
        raise CannotCheck(f"cannot list IREE's releases: the index has no {_COMPILERS[1]}")
    return found


def newest_nightly(links: Sequence[str] = ()) -> str:
    links = links or [NIGHTLY_LINKS]
    nightlies = list(filter(is_nightly, linked(links)))
    if not nightlies:
        raise CannotCheck(f"no IREE nightly is listed at {', '.join(links)}")
    return max(nightlies, key=release_key)
