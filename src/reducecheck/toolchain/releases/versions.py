"""Reads release numbers, and orders them in time.

Dates such as 20240621.931 came before 2.9.0. Since then a stable release X.Y.Z is one of the
nightlies X.Y.ZrcDATE under another name, and usually not the last: IREE goes on tagging nightlies
with that number until the release is announced.
"""

import re
from pathlib import Path

from packaging.version import Version

from reducecheck.errors import BadInput

OLDEST = "20231004.665"
NIGHTLY_LINKS = "https://iree.dev/pip-release-links.html"
LINKS_LIMIT = "IREE's release links hold only its newest 900 releases"
_RELEASE = re.compile(r"20\d{6}\.\d+|\d{1,3}\.\d+\.\d+(rc\d{8})?", re.ASCII)
_TAG_PREFIX = re.compile(r"^(v|iree-|candidate-)")
# The date of the nightly that became each stable release. `iree-compile --version` states it.
_NIGHTLY_DATES = {
    "2.9.0": 20241108, "3.0.0": 20241118, "3.1.0": 20250107, "3.2.0": 20250206, "3.3.0": 20250320,
    "3.4.0": 20250430, "3.5.0": 20250609, "3.6.0": 20250718, "3.7.0": 20250904, "3.8.0": 20251010,
    "3.9.0": 20251125, "3.10.0": 20260107, "3.11.0": 20260316, "3.12.0": 20260917,
    "3.13.0": 20261016, "3.14.0": 20261115,
}  # fmt: skip
_AFTER_EVERY_NIGHTLY = 99999999

ReleaseKey = tuple[bool, Version, int]


def is_release(text: str) -> bool:
    """Tell whether `text` is a release number exactly as a wheel spells it."""
    return bool(_RELEASE.fullmatch(text))


def as_release(text: str) -> str | None:
    """Read a release number or its git tag, such as v3.12.0. Anything else gives None."""
    release = _TAG_PREFIX.sub("", text.strip().lower())
    return release if is_release(release) else None


def release_named(spec: str) -> str | None:
    """Return the release that a SPEC names. A folder called v3.12.0 is still a folder."""
    return as_release(spec) if is_release(spec) or not Path(spec).is_dir() else None


def release_stated_in(banner: str) -> str | None:
    """Read what a compiler calls itself. A stable release states the nightly that it was."""
    stated = re.search(r"IREE compiler version (\S+)", banner)
    return stated[1] if stated and is_release(stated[1]) else None


def parse_release(text: str) -> str:
    """Read a release that a user typed, and return it as a wheel spells it."""
    if release := as_release(text):
        return release
    raise BadInput(f"bad release {text!r}; valid: such as 3.12.0, 3.13.0rc20260901 or 20240621.931")


def is_dated(release: str) -> bool:
    return Version(release).major > 1000


def is_nightly(release: str) -> bool:
    return Version(release).is_prerelease


def series(release: str) -> str:
    """Give the stable release whose number a nightly carries. A stable one is its own series."""
    return Version(release).base_version


def has_known_date(release: str) -> bool:
    """Tell whether `release_key` can place this release among the nightlies of its series."""
    return is_dated(release) or is_nightly(release) or release in _NIGHTLY_DATES


def release_key(release: str) -> ReleaseKey:
    """Order releases by date. A stable release equals the nightly that it was made from.

    A stable release without a known date comes after all the nightlies of its series.
    """
    release = parse_release(release)
    version = Version(release)
    date = version.pre[1] if version.pre else _NIGHTLY_DATES.get(release, _AFTER_EVERY_NIGHTLY)
    return not is_dated(release), Version(series(release)), date


def published_name(release: str) -> str:
    """Give the stable release that a nightly became, or else the same release."""
    return series(release) if release_key(series(release)) == release_key(release) else release


def within(release: str, since: str = "", before: str = "") -> bool:
    """Tell whether `release` is `since` or later, and before `before`. An empty bound is open.

    Where a bound has no known date, all the nightlies of its series count as within.
    """
    if since and not has_known_date(since := parse_release(since)):
        since += "rc00000000"
    at = release_key(release)
    return (not since or release_key(since) <= at) and (not before or at < release_key(before))


def packages(release: str) -> tuple[str, str]:
    """Return the names of the compiler's package and the runtime's."""
    prefix = "iree" if is_dated(release) else "iree-base"
    return f"{prefix}-compiler", f"{prefix}-runtime"
