"""The interface between core and a plugin. See docs/plugins.md."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from triton.backends.compiler import BaseBackend, GPUTarget
from triton.backends.driver import DriverBase

from flagtree import _environment
from flagtree._errors import BackendError

#: A plugin works if it was built for this major version and at most this minor one.
INTERFACE_VERSION = (1, 2)


@dataclass(frozen=True)
class Probe:
    """Whether a plugin's device is here, in words that `flagtree doctor` can show."""

    present: bool
    detail: str
    remedy: str = ""
    #: A simulated device is only used where its backend is asked for by name.
    is_simulated: bool = False


@dataclass(frozen=True)
class Exclusion:
    """Tests that a backend cannot pass. They are run, and must fail."""

    #: A test's name, in which `*` stands for anything.
    pattern: str
    reason: str
    #: False for tests that cannot even be run, as they hang or need too much.
    run: bool = True
    #: If given, the test must fail with a `CompileError` or `OutOfResources` with this text.
    refusal: str = ""
    #: For a chip that takes only part of the language: tests with a `refusal` may also pass.
    may_pass: bool = False

    def matches(self, name: str) -> bool:
        return fnmatchcase(name, self.pattern.replace("[", "[[]"))


@dataclass(frozen=True)
class Assessment:
    """What `flagtree check` shows of a kernel that has compiled."""

    #: How far compilation went, such as "cubin" or "source only".
    reached: str
    #: The on-chip memory that is fullest. A limit of 0 stands for none.
    memory: str = ""
    used_bytes: int = 0
    limit_bytes: int = 0
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Language:
    """What a vendor's fork adds to Triton. Every backend that takes tile IR gets it.

    Triton's own backends and their plugins do not, as libraries probe for such names.
    """

    #: For each new module of Triton's, the module that it is, and for each new attribute a
    #: `module:attribute`. Packages in between are made. Attributes may be added to
    #: `triton.language`, to its `math` and `extra`, and to `triton.compiler.errors`.
    names: Mapping[str, str]
    #: Changes a new `CodeGenerator` of Triton's, before it reads a function.
    extend: Callable[[Any], None]
    #: The folder with its code, which is part of every such backend's cache key.
    source: Path


@dataclass(frozen=True)
class Emulation:
    """How `flagtree run --as` shows a chip to a program."""

    #: A folder that comes first on Python's path, with stand-ins for the vendor's packages.
    packages: Path
    #: Variables for the program. They must make the plugin's driver run kernels on the host.
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Export:
    """How `flagtree bundle export` launches a chip's kernels from C."""

    #: A C file that defines `flagtree_start`, which core's `export.h` declares.
    source: Path
    #: From a kernel's metadata, a text and up to four integers for that function. For a binary that
    #: C cannot launch, it raises `BackendError` with the reason.
    describe: Callable[[Mapping[str, Any]], tuple[str, Sequence[int]]]
    #: Shared libraries that the result needs. They are copied beside it.
    libraries: Sequence[Path] = ()


def is_on(variable: str) -> bool:
    """Reads a switch from the environment."""
    given = os.environ.get(variable, "").strip().lower()
    if given not in ("1", "true", "yes", "on", "0", "false", "no", "off", ""):
        raise BackendError(f"{variable} must be 1 or 0, not {given!r}")
    return given in ("1", "true", "yes", "on")


def is_recording_bundle() -> bool:
    """Whether what is compiled must suit a device, even if none is here."""
    return "bundle" in _environment.list_active_tools()


def is_serving_bundle() -> bool:
    """Whether kernels may run without the vendor's compiler."""
    return bool(_environment.requested_bundle())


def _assess_any(kernel: Any) -> Assessment:
    return Assessment("binary")


class Driver(DriverBase):  # type: ignore[misc]
    """A Triton driver. Core decides which one is active."""

    @staticmethod
    def is_active() -> bool:
        return False

    @abstractmethod
    def get_device_name(self) -> str:
        """The product name of the current device."""

    @abstractmethod
    def get_core_count(self) -> int:
        """How many programs the current device runs side by side."""


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What the `load()` of a plugin's entry module returns."""

    compiler: type[BaseBackend]
    driver: type[Driver]
    #: Looks for the device. Must be quick, and must not start it.
    probe: Callable[[], Probe]
    #: The target for what follows the colon in `flagtree.target`, in lower case or empty.
    target: Callable[[str], GPUTarget]
    #: False if kernels run on the host, which makes the plugin the last choice.
    is_accelerator: bool = True
    #: A folder of packages that become `triton.language.extra.<package>`.
    language_extras: Path | None = None
    conformance_exclusions: Sequence[Exclusion] = ()
    #: Functions of libdevice that programs for this chip expect in `triton.language.math`.
    math_extras: Sequence[str] = ()
    #: NumPy's names of types that the chip lacks. The conformance suite avoids them.
    missing_dtypes: Sequence[str] = ()
    #: Looks at a `CompiledKernel`, without its device.
    assess: Callable[[Any], Assessment] = _assess_any
    language: Language | None = None
    emulate: Callable[[GPUTarget], Emulation] | None = None
    export: Export | None = None
    #: For `flagtree doctor`: compiles a kernel, and says with what. An error may name a remedy.
    try_compiler: Callable[[], str] | None = None
