"""Stores what a recorded process compiles and chooses."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

import triton

import flagtree
from flagtree import _registry, triton_compat
from flagtree._bundle import choices
from flagtree._bundle.descriptions import Description
from flagtree._bundle.storage import Bundle
from flagtree._environment import name_variable
from flagtree._tools import folder, targets
from flagtree.triton_compat import launching, running, watching, wide_offsets
from flagtree.triton_compat.requests import Request, Tuning

TOOL = "bundle"
#: The launches that this process has stored for an absent chip.
_finished: set[str] = set()


def _open() -> Bundle:
    return Bundle(os.environ[name_variable(TOOL, "PATH")])


def _tell(severity: str, request: Request, text: str) -> None:
    folder.add_note(TOOL, [severity, f"{request.source.fn.__name__}: {text}"])


def _spell_metadata(kernel: Any) -> bytes:
    # Remarks are half of it, and only `flagtree explain` reads them.
    fields = kernel.metadata._asdict() | {"remarks": []}
    return json.dumps(fields, default=vars).encode()


def _store(request: Request, kernel: Any) -> None:
    wanted, shelf = Description(request), _open().kernels
    family, member = wanted.family, wanted.describe_member(kernel)
    if not kernel.kernel:
        _tell("error", request, f"there is no binary for {family['chip']}: its compiler is missing")
        return
    if is_new := not shelf.has(family, member):
        shelf.add_kernel(family, member, _spell_metadata(kernel), kernel.kernel)
    if place := folder.claim(TOOL, str(shelf.locate(family, member))):
        folder.save(place, [is_new])


def _list_general_requests(request: Request) -> Iterator[Request]:
    """For any sizes with the same ones and alignment, for any arguments, and for large tensors."""
    wanted = Description(request._replace(source=wide_offsets.unmark(request.source)))
    pointers = [leaf.name for leaf in wanted.leaves if leaf.kind.startswith("*")]
    # Only a GPU's code gains from aligned pointers.
    levels = [(wanted.ones, pointers)] * hasattr(wanted.backend, "generalize_options")
    levels += [(wanted.ones, [])] * bool(wanted.ones and not levels) + [([], [])]
    for ones, divisible in levels:
        options = vars(wanted.options)
        if hasattr(wanted.backend, "generalize_options"):
            count = len(wanted.names) + len(wanted.ones) - len(ones)
            options = vars(wanted.backend.generalize_options(wanted.options, count))
        source = wanted.relax(ones, divisible)
        yield (general := request._replace(source=source, options=dict(options), is_variant=True))
    source = wide_offsets.mark_all(general.source)
    source.flagtree_family = wanted.widen().family
    yield general._replace(source=source)


def _compile_to_fit(request: Request) -> Any:
    kernel = request.carry_out()
    if (chip := targets.spell(request.target)).partition(":")[0] in _registry.working():
        targets.require_room(targets.assess(chip, kernel))
    return kernel


def _store_with_general(request: Request, kernel: Any) -> None:
    _store(request, kernel)
    for general in _list_general_requests(request) if kernel.kernel else ():
        try:
            compiled = _compile_to_fit(general)
        except Exception as error:
            cause = targets.describe_failure(error, watching.Launch({}, general.source))
            _tell(
                "warning", request, f"it has no general variant, so other sizes may miss: {cause}"
            )
        else:
            _store(general, compiled)


def record_result(kernel: Any) -> None:
    if request := getattr(kernel, "__dict__", {}).pop("flagtree_request", None):
        _store_with_general(request, kernel)


def _record_for(name: str, launches: Sequence[watching.Launch]) -> None:
    """Nothing can be timed, so of an autotuner's configurations it is the first that fits."""
    target, causes = flagtree.target(name), []
    compile_kernel = launching.find_compiler(triton.compiler.make_backend(target), None)
    for launch in launches:
        try:
            there = launch.specialize(target)
            request = Request(
                there.source, target, there.options, there.is_specialized, compile_kernel
            )
            key = f"{name}{there.key}"
            if key in _finished:
                return
            kernel = _compile_to_fit(request)
        except Exception as error:
            causes.append(targets.describe_failure(error, launch))
            continue
        _finished.add(key)
        (_store_with_general if request.is_launch else _store)(request, kernel)
        return
    folder.add_note(TOOL, ["error", f"{launches[0].name} on {name}: {causes[0]}"])


class Recorder:
    def __init__(self) -> None:
        self._requested = targets.get_requested(TOOL)

    def _wants(self, target: Any) -> bool:
        return not self._requested or target in map(flagtree.target, self._requested)

    def answer(self, request: Request) -> Any:
        if not self._wants(request.target):
            return request.carry_out()
        # This leaves the family with the source, for the variants that a backend asks for later.
        Description(request)
        kernel = request.carry_out()
        if request.is_launch:
            # An autotuner discards most of what it compiles.
            kernel.flagtree_request = request
        elif not running.is_timing():
            _store(request, kernel)
        return kernel

    def choose(self, tuning: Tuning) -> Any:
        """The bundle's earlier choice stays, and so does that of a rank which is quicker."""
        if not self._wants(triton_compat.active_driver().get_current_target()):
            return None
        shelf, (family, key) = _open().choices, choices.describe_tuning(tuning)
        configs = tuning.list_configs()
        entry = shelf.find(family, key) if shelf.has(family, key) else None
        if entry and (config := choices.find_config(configs, entry.content)):
            return config
        best = min(configs, key=tuning.time)
        entry = shelf.add(family, key, choices.describe_config(best), {})
        return choices.find_config(configs, entry.content) or best


def record_for_absent(launches: Sequence[watching.Launch], arguments: tuple[Any, ...]) -> None:
    here = triton_compat.active_driver().get_current_target()
    for name in targets.get_requested(TOOL):
        if flagtree.target(name) != here:
            _record_for(name, launches)
