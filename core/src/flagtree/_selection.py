"""Chooses the one backend whose driver reports itself active."""

from __future__ import annotations

import functools
import logging
import os
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from flagtree import _blocks, _registry, triton_compat
from flagtree._errors import BackendError
from flagtree.plugin import Probe

_log = logging.getLogger("flagtree")


@dataclass(frozen=True)
class Choice:
    #: None if there is no backend to choose.
    backend: str | None
    reason: str


def probe(name: str) -> Probe:
    """Whether the device of a plugin or stock backend is here. A failed look finds none."""
    try:
        if plugin := _registry.working().get(name):
            return plugin.probe()
        present = triton_compat.stock_backends()[name][1].is_active()
        return Probe(bool(present), f"stock Triton finds {'its' if present else 'no'} device")
    except BackendError as error:
        detail, _, remedy = str(error).partition(". Remedy: ")
        return Probe(False, detail, remedy)
    except Exception as error:
        return Probe(False, f"looking for its device raised {type(error).__name__}: {error}")


def _require_device(name: str) -> None:
    if name in _registry.installed() or name not in triton_compat.stock_backends():
        _registry.require(name)
    found = probe(name)
    if not found.present:
        remedy = f". Remedy: {found.remedy}" if found.remedy else ""
        raise BackendError(f"the backend {name!r} cannot be used: {found.detail}{remedy}")


def _choose_automatically() -> Choice:
    plugins = _registry.working()
    stock = [name for name in triton_compat.stock_backends() if name not in plugins]
    accelerators = [name for name, plugin in plugins.items() if plugin.is_accelerator]
    hosts = [name for name in plugins if name not in accelerators]
    absent = []
    for name in (*accelerators, *stock, *hosts):
        found = probe(name)
        if found.present and not found.is_simulated:
            why = "no accelerator is present" if name in hosts else "its accelerator is present"
            return Choice(name, f"{why} ({found.detail})")
        if name in plugins:
            absent.append(f"{name}: {found.detail}")
    absent += [f"{name}: {failure.cause}" for name, failure in _registry.broken().items()]
    if absent:
        raise BackendError(f"no backend can run kernels ({'; '.join(absent)})")
    return Choice(None, "no accelerator is present, and no plugin is installed")


@functools.cache
def choose() -> Choice:
    """Raises `BackendError` if the requested backend, or every installed plugin, is unusable."""
    if is_off():
        return Choice(None, why_off())
    ours, tritons = triton_compat.requested_backend(), os.environ.get("TRITON_DEFAULT_BACKEND")
    if ours:
        # This variable names a plugin: a stock backend of that name is no substitute.
        _registry.require(ours)
    if ours and tritons and ours != tritons:
        raise BackendError(f"FLAGTREE_BACKEND={ours} contradicts TRITON_DEFAULT_BACKEND={tritons}")
    if name := ours or tritons:
        _require_device(name)
        return Choice(name, f"{'FLAGTREE_BACKEND' if ours else 'TRITON_DEFAULT_BACKEND'}={name}")

    choice = _choose_automatically()
    for name, failure in _registry.broken().items():
        _log.warning(
            "flagtree: the plugin %r is not used, as %s. Run `flagtree doctor`.",
            name,
            failure.cause,
        )
    return choice


@functools.cache
def backend_classes() -> dict[str, tuple[type, type]]:
    """Triton's backends, with plugins added or put in the place of their namesakes."""

    def active_if_chosen(name: str, driver: type) -> type:
        def is_active() -> bool:
            return name == (_blocks.get_backend() or choose().backend)

        namespace = {"is_active": staticmethod(is_active), "__module__": driver.__module__}
        return type(driver.__name__, (driver,), namespace)

    classes = triton_compat.stock_backends()
    classes |= {name: (p.compiler, p.driver) for name, p in _registry.working().items()}
    return {
        name: (compiler, active_if_chosen(name, driver))
        for name, (compiler, driver) in classes.items()
    }


@functools.cache
def _get_driver(name: str) -> Any:
    _require_device(name)
    return backend_classes()[name][1]()


def use(backend: str) -> ExitStack:
    if is_off():
        raise BackendError(f"cannot use {backend!r}: {why_off()}")
    name = backend.strip().lower()
    return _blocks.begin(name, _get_driver(name))


def may_be_stock() -> bool:
    """Whether kernels go to one of Triton's own backends, or to a plugin in the place of one.

    It chooses none: that would import a vendor's package, which may be the one that is asking.
    """
    stock = triton_compat.stock_backends()
    name = _blocks.get_backend() or triton_compat.requested_backend()
    name = name or os.environ.get("TRITON_DEFAULT_BACKEND", "")
    return name in stock if name else any(probe(each).present for each in stock)


def is_off() -> bool:
    return triton_compat.requested_backend() == "off" or not triton_compat.is_installed()


def why_off() -> str:
    if triton_compat.requested_backend() == "off":
        return "FLAGTREE_BACKEND=off leaves Triton untouched"
    return "Triton did not load flagtree-core; it skips entry points if TRITON_BACKENDS_IN_TREE=1"
