"""The binaries behind one entry of Triton's kernel cache, each for launches of one alignment."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable
from typing import Any

from triton.runtime.errors import PTXASError

from flagtree.triton_compat import launching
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


class VariantLauncher(_native.Launcher):
    """Checks each launch against what its kernel assumes, and starts another where need be."""

    def __init__(self, source: Any, metadata: Any, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._source, self._metadata, self._device = source, metadata, settings["device"]
        divisors = metadata.launch_plan.get("divisors", [])
        self._places = [each["argument"] for each in divisors]
        # By divisors, and by whether there are no conditions. None is this launcher's kernel.
        own = bytes(each["assumed"] for each in divisors), "steps" not in metadata.launch_plan
        self._variants: dict[tuple[bytes, bool], Any] = {own: None}
        self._lock = threading.Lock()

    def choose_variant(self, divisors: bytes, is_plain: bool) -> Any:
        """Called once for each kind of launch. The native launcher remembers the answer."""
        with self._lock:
            return self._choose(divisors, is_plain)

    def _choose(self, divisors: bytes, is_plain: bool) -> Any:
        wanted = divisors, is_plain
        if wanted not in self._variants and len(self._variants) >= MAX_VARIANTS:
            usable = [
                (assumed, plain)
                for assumed, plain in self._variants
                if plain >= is_plain and all(map(int.__le__, assumed, divisors))
            ]
            general = bytes([1] * len(divisors)), True
            wanted = max(usable, key=lambda variant: math.prod(variant[0]), default=general)
        if wanted not in self._variants:
            self._variants[wanted] = launching.load(self._compile(*wanted))
        return self._variants[wanted]

    def _compile(self, divisors: bytes, is_plain: bool) -> Any:
        options = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in self._metadata.launch_options.items()
        }
        given = dict(zip(self._places, divisors, strict=True))
        options["argument_divisors"] = tuple(
            first and given.get(place, 1)
            for place, first in enumerate(options["argument_divisors"])
        )
        options["disabled_passes"] += CONDITIONAL_PASSES * is_plain
        return compile_to_fit(
            launching.compile_again, self._device, self._source, options,
            target=self._metadata.target,
        )  # fmt: skip
