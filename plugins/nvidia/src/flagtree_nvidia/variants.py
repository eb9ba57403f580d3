"""The binaries behind one entry of Triton's kernel cache, each for launches of one alignment."""

from __future__ import annotations

import functools
import logging
import math
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

from triton.runtime.errors import PTXASError

from flagtree.triton_compat import launching, requests
from flagtree_nvidia import _native, chips, emulation
from flagtree_nvidia.options import CONDITIONAL_PASSES, SPEEDUPS

#: Past this many, a launch takes the best that it may, or one last variant that assumes nothing.
MAX_VARIANTS = 4
_GREATEST_DIVISOR = 8
_MAX_SHARED_MEMORY = 97

_log = logging.getLogger("flagtree")


def find_divisor(number: int) -> int:
    return math.gcd(number, _GREATEST_DIVISOR)


def takes_scratch(metadata: Any) -> bool:
    return bool(metadata.global_scratch_size or metadata.profile_scratch_size)


def compile_to_fit(
    compile_kernel: Callable[..., Any],
    device: int | None,
    source: Any,
    options: dict[str, Any],
    **rest: Any,
) -> Any:
    """Gives up our speed-ups where they would keep a kernel from running that stock can run.

    Without a `device`, the limits are those of the target's chip.
    """

    def attempt(**changes: Any) -> Any:
        changed = options | changes
        label = f"{changed['argument_divisors']}{changed['disabled_passes']}"
        return compile_kernel(launching.label_source(source, label), options=changed, **rest)

    if options.get("argument_divisors") is None:
        return compile_kernel(source, options=options, **rest)
    # Sizes matter only to loops, and would give other kernels more entries in the cache.
    if not re.search(r"^\s*for\b", source.fn.src, re.MULTILINE):
        options = options | {"argument_sizes": ()}
    plain = (*options["disabled_passes"], *SPEEDUPS)
    if device is None or emulation.get_capability():
        limit = chips.CAPABILITIES[rest["target"].arch] << 10
    else:
        # In a thread of AsyncCompileMode, another backend may be active by now.
        limit = _native.get_device_attribute(_MAX_SHARED_MEMORY, device)
    try:
        kernel = attempt()
        plan = getattr(kernel.metadata, "launch_plan", {})
        # Wider loads are pipelined, and so take a buffer for each stage.
        stages = options["num_stages"] * limit // max(kernel.metadata.shared, 1)
        is_widened = any(each["assumed"] > 1 for each in plan.get("divisors", ()))
        if 2 <= stages < options["num_stages"] and is_widened:
            kernel = attempt(num_stages=stages)
    except (RuntimeError, PTXASError) as error:
        # This raises in turn if the fault is not ours.
        kernel = attempt(disabled_passes=plain)
        _log.warning("flagtree: compiled %s without our speed-ups: %s", kernel.name, error)
        return kernel
    has_variants = "divisors" in plan or "steps" in plan
    if kernel.metadata.shared > limit or (has_variants and takes_scratch(kernel.metadata)):
        return attempt(disabled_passes=plain)
    return kernel


class Variants:
    """Those of one compiled kernel. Its source keeps them, as a launcher gets nothing else."""

    def __init__(self, source: Any, metadata: Any, device: int) -> None:
        self._source, self._metadata, self._device = source, metadata, device
        self._divisors = metadata.launch_plan.get("divisors", [])
        # By divisors, and by whether there are no conditions. None is the first kernel.
        assumed = bytes(each["assumed"] for each in self._divisors)
        self._kernels: dict[tuple[bytes, bool], Any] = {
            (assumed, "steps" not in metadata.launch_plan): None
        }
        self._general = bytes([1] * len(assumed)), True
        self._is_warm = False
        self._lock = threading.Lock()

    @classmethod
    def of(cls, source: Any, metadata: Any, device: int) -> Variants:
        known: dict[Any, Variants] = vars(source).setdefault("flagtree_variants", {})
        # Several compilations may share a source.
        key = id(metadata), device
        return known.get(key) or known.setdefault(key, cls(source, metadata, device))

    def choose(self, divisors: bytes, is_plain: bool) -> Any:
        with self._lock:
            wanted = divisors, is_plain
            is_closed = self._is_warm or len(self._kernels) >= MAX_VARIANTS
            if wanted not in self._kernels and is_closed:
                usable = [
                    (assumed, plain)
                    for assumed, plain in self._kernels
                    if plain >= is_plain and all(map(int.__le__, assumed, divisors))
                ]
                wanted = max(usable, key=lambda each: math.prod(each[0]), default=self._general)
            return self._find(*wanted)

    def warm_up(self, arguments: Sequence[int | None]) -> None:
        """Afterwards no launch compiles: one unlike every warm-up takes the best that it may."""
        divisors = bytes(
            math.gcd(arguments[each["argument"]] or 0, each["greatest"]) for each in self._divisors
        )
        with self._lock:
            self._find(divisors, "steps" not in self._metadata.launch_plan)
            self._find(*self._general)
            self._is_warm = True

    def _find(self, divisors: bytes, is_plain: bool) -> Any:
        if (divisors, is_plain) not in self._kernels:
            self._kernels[divisors, is_plain] = self._compile(divisors, is_plain)
        return self._kernels[divisors, is_plain]

    def _compile(self, divisors: bytes, is_plain: bool) -> Any:
        options = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in self._metadata.launch_options.items()
        }
        given = {each["argument"]: n for each, n in zip(self._divisors, divisors, strict=True)}
        options["argument_divisors"] = tuple(
            first and given.get(place, 1)
            for place, first in enumerate(options["argument_divisors"])
        )
        options["disabled_passes"] += CONDITIONAL_PASSES * is_plain
        compile_kernel = functools.partial(compile_to_fit, launching.compile_again, self._device)
        target = self._metadata.target
        return requests.ask(compile_kernel, self._source, target, options, is_variant=True)


def warm_up(kernel: Any, device: int, arguments: Sequence[int | None]) -> None:
    plan = getattr(kernel.metadata, "launch_plan", {})
    # An emulated launch takes no variant.
    if ("divisors" in plan or "steps" in plan) and not emulation.get_capability():
        Variants.of(kernel.src, kernel.metadata, device).warm_up(arguments)


class VariantLauncher(_native.Launcher):
    """Checks each launch against what its kernel assumes, and starts another where need be."""

    def __init__(self, source: Any, metadata: Any, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._owner = source, metadata, settings["device"]

    def choose_variant(self, divisors: bytes, is_plain: bool) -> Any:
        """Called once for each kind of launch. The native launcher remembers the answer."""
        kernel = Variants.of(*self._owner).choose(divisors, is_plain)
        return kernel and launching.load(kernel)
