"""Which release of Triton is installed, and which are supported."""

from functools import cache
from importlib import import_module

OLDEST_RELEASE, NEWEST_RELEASE = (3, 5), (3, 9)
REQUIREMENT = "'triton>=3.5.1,<3.10'"


def version() -> str:
    return str(import_module("triton").__version__)


def _parse_version() -> tuple[int, int]:
    major, minor = version().split(".")[:2]
    return int(major), int(minor)


@cache
def release() -> tuple[int, int]:
    return _parse_version()


def is_supported() -> bool:
    return OLDEST_RELEASE <= _parse_version() <= NEWEST_RELEASE
