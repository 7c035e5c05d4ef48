"""Release numbers, in their true order: dates such as 20240621.931 came before 2.9.0."""

import re

from packaging.version import Version

from reducecheck.errors import BadInput

OLDEST = "20231004.665"
NIGHTLY_LINKS = "https://iree.dev/pip-release-links.html"
_RELEASE = re.compile(r"20\d{6}\.\d+|\d{1,3}\.\d+\.\d+(rc\d{8})?", re.ASCII)


def is_release(text: str) -> bool:
    return bool(_RELEASE.fullmatch(text))


def is_dated(release: str) -> bool:
    return Version(release).major > 1000


def is_nightly(release: str) -> bool:
    return "rc" in release


def release_key(release: str) -> tuple[bool, Version]:
    if not is_release(release):
        raise BadInput(
            f"bad release {release!r}; valid: such as 3.12.0, 3.13.0rc20260901 or 20240621.931"
        )
    return not is_dated(release), Version(release)


def packages(release: str) -> tuple[str, str]:
    """The names of the compiler's package and the runtime's."""
    prefix = "iree" if is_dated(release) else "iree-base"
    return f"{prefix}-compiler", f"{prefix}-runtime"
