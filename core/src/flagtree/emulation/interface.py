"""The emulated device's module, like `torch.cuda`. All work has ended when its call returns."""

from __future__ import annotations

import collections
import contextlib
import functools
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import torch

from flagtree.emulation import generators

#: The host's allocator keeps no such figures, so they are all zero.
_MEMORY_FIGURES = "max_memory_allocated max_memory_reserved memory_allocated memory_reserved"
_WITHOUT_EFFECT = """empty_cache init ipc_collect reset_accumulated_memory_stats
reset_max_memory_allocated reset_peak_memory_stats set_stream synchronize"""


def _always(answer: object) -> Callable[..., Any]:
    return lambda *given, **named: answer


class Event:
    def __init__(self, *given: Any, **named: Any) -> None:
        self._seconds = 0.0

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: Event) -> float:
        return (end._seconds - self._seconds) * 1000

    query = _always(True)
    synchronize = wait = _always(None)


class Stream(contextlib.nullcontext[None]):
    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__()

    def record_event(self, event: Event | None = None) -> Event:
        (event := event or Event()).record()
        return event

    is_capturing, query = _always(False), _always(True)
    synchronize = wait_event = wait_stream = _always(None)


def refuse(module: str, name: str) -> NoReturn:
    """For a module's `__getattr__`."""
    raise AttributeError(f"flagtree run does not emulate {module}.{name}")


def refuse_calls(module: str, name: str) -> type:
    """For a function or a class that libraries import, or annotate with, and may never call."""

    def fail(*given: object, **named: object) -> NoReturn:
        raise NotImplementedError(f"flagtree run does not emulate {module}.{name}")

    return type(name, (), {"__new__": fail})


def _make_submodule(name: str, **members: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __getattr__=functools.partial(refuse, name), __path__=[])
    return module


def require_first(kind: str, device: Any) -> None:
    index = device if isinstance(device, int | None) else torch.device(device).index
    if (index or 0) > 0:
        raise RuntimeError(f"flagtree run emulates one device, so there is no {kind}:{index}")


def make_module(name: str, kind: str, describe: Callable[[], Any]) -> ModuleType:
    """`torch.NAME`, for a device that programs know as `kind`."""
    set_device = functools.partial(require_first, kind)

    class device(contextlib.nullcontext[None]):
        def __init__(self, place: Any) -> None:
            super().__init__(set_device(place))

    class device_of(contextlib.nullcontext[None]):
        def __init__(self, tensor: Any) -> None:
            super().__init__()

    # torch does not know the device's name yet.
    place = property(lambda stream: torch.device(kind, 0))
    stream = type("Stream", (Stream,), {f"{kind}_stream": 0, "device": place})
    random = generators.default
    amp = {
        each: functools.partial(getattr(torch.amp, each), device_type=kind)
        for each in ("autocast", "custom_bwd", "custom_fwd")
    }
    members = {
        **dict.fromkeys(_MEMORY_FIGURES.split(), _always(0)),
        **dict.fromkeys(_WITHOUT_EFFECT.split(), _always(None)),
        **dict.fromkeys(("is_available", "is_bf16_supported", "is_initialized"), _always(True)),
        **dict.fromkeys(("_is_in_bad_fork", "is_current_stream_capturing"), _always(False)),
        **dict.fromkeys(("current_stream", "default_stream"), _always(stream())),
        **dict.fromkeys(("manual_seed", "manual_seed_all"), random.manual_seed),
        **dict.fromkeys(("seed", "seed_all"), random.seed),
        **dict.fromkeys(("device", "_DeviceGuard"), device),
        "Event": Event,
        "Stream": stream,
        "amp": _make_submodule(f"torch.{name}.amp", **amp),
        "current_device": _always(0),
        "default_generators": (random,),
        "device_count": _always(1),
        "device_of": device_of,
        "get_amp_supported_dtype": _always([torch.float16, torch.bfloat16, torch.float32]),
        "get_device_name": lambda device=None: describe().name,
        "get_device_properties": lambda device=None: describe(),
        "get_rng_state": lambda device=None: random.get_state(),
        "get_rng_state_all": lambda: [random.get_state()],
        "initial_seed": random.initial_seed,
        "mem_get_info": lambda device=None: (describe().total_memory,) * 2,
        "memory_stats": lambda device=None: collections.defaultdict(int),
        "set_device": set_device,
        "set_rng_state": lambda state, device=None: random.set_state(state),
        "set_rng_state_all": lambda states: random.set_state(states[0]),
        "stream": lambda stream: contextlib.nullcontext(),
    }
    return _make_submodule(f"torch.{name}", **members)


def serve_accelerator(module: ModuleType) -> None:
    """`torch.accelerator` would ask a C++ backend, which the device lacks."""
    for name in f"{_MEMORY_FIGURES} {_WITHOUT_EFFECT} current_stream".split():
        if hasattr(torch.accelerator, name):
            setattr(torch.accelerator, name, getattr(module, name))
