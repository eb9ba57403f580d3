"""Which release of Triton is installed, and which are supported."""

from functools import cache
from importlib import import_module

OLDEST_RELEASE, NEWEST_RELEASE = (3, 5), (3, 9)
REQUIREMENT = "'triton>=3.5.1,<3.10'"


def version() -> str:
    return str(import_module("triton").__version__)


@cache
def release() -> tuple[int, int]:
    major, minor = version().split(".")[:2]
    return int(major), int(minor)


def is_supported() -> bool:
    return OLDEST_RELEASE <= release() <= NEWEST_RELEASE
