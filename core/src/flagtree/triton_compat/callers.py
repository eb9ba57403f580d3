"""Tells from the stack who is compiling or launching a kernel."""

import sys
import traceback
from importlib import import_module
from types import FrameType
from typing import Any

_INDUCTOR, _PRECOMPILE = "torch._inductor.runtime.triton_heuristics", "_precompile_config"


def _list_callers() -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_stack(sys._getframe())]


def is_autotuner_running() -> bool:
    """Whether the caller was called by an autotuner, which may be a library's own subclass."""
    tuner = import_module("triton.runtime.autotuner").Autotuner
    methods = (frame for frame in _list_callers() if "self" in frame.f_code.co_varnames)
    owners = (frame.f_locals.get("self") for frame in methods)
    return any(isinstance(each, tuner) and len(each.configs) > 1 for each in owners)


def is_inductor_running() -> bool:
    """Whether the caller was called by the part of torch.compile that compiles and launches."""
    modules = (frame.f_globals.get("__name__") for frame in _list_callers())
    return _INDUCTOR in modules


def find_inductors_tuner() -> Any:
    """The autotuner of torch.compile's that is compiling one of its configurations, or None."""
    for frame in _list_callers():
        if (frame.f_globals.get("__name__"), frame.f_code.co_name) == (_INDUCTOR, _PRECOMPILE):
            return frame.f_locals["self"]
    return None
