"""Describes what is asked of the compiler, in the terms in which a bundle stores it.

The binaries of one *family* differ only in what they assume of a launch's values. That is their
*member*: the arguments that are 1, and a divisor for others. A backend may add assumptions of its
own, with `unkeyed_options`, `list_offers(options, names)`, `list_needs(metadata, names)` and
`generalize_options(options, count)`.
"""

from __future__ import annotations

import copy
import dataclasses
import hashlib
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import triton
from triton import knobs

from flagtree import simulation, triton_compat
from flagtree._tools import targets
from flagtree.compiler import TileBackend
from flagtree.triton_compat import code_digest, sources, wide_offsets
from flagtree.triton_compat.requests import Request

#: The chip tells these.
_IMPLIED_OPTIONS = "arch", "backend_name"
#: Among the options of the family that has a kernel's general binary for tensors of over 2 GiB.
WIDE_OPTION = "64-bit offsets"


def name_chip(target: Any) -> str:
    backend = triton.compiler.make_backend(target)
    name = targets.spell(backend.target)
    if isinstance(backend, TileBackend) and simulation.is_requested():
        host = targets.spell(simulation.find_host().driver.get_current_target())
        if name.partition(":")[0] != host.partition(":")[0]:
            return f"{name} simulated on {host}"
    return name


def describe_function(function: Any, target: Any) -> dict[str, Any]:
    return {
        "chip": name_chip(target),
        "name": function.__name__,
        "triton": "{}.{}".format(*triton_compat.release()),
        "code": code_digest.describe_kernel(function).rpartition("#")[2],
    }


def _digest_file(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:32]


def _list_options(backend: Any, options: Any) -> Iterator[tuple[str, str]]:
    """Defaults are left out, so that a later release may add options."""
    unkeyed = *_IMPLIED_OPTIONS, *getattr(backend, "unkeyed_options", ())
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        if field.name == "extern_libs":
            # Triton's own lies wherever Triton is installed.
            libraries = dict(value or ()).items()
            value = {k: _digest_file(v) for k, v in libraries if k != "libdevice"} or None
        elif field.name == "ir_override" and value:
            value = _digest_file(value)
        if field.name not in unkeyed and value != field.default:
            yield field.name, code_digest.describe(value)
    if knobs.language.fp32_default:
        yield "TRITON_F32_DEFAULT", knobs.language.fp32_default


def _describe_leaf(leaf: sources.Leaf, ignored: Collection[str]) -> str:
    if leaf.kind == "constexpr":
        return f"= {code_digest.describe(leaf.constant)}"
    attributes = [each for each in leaf.other_attributes if each[0] not in ignored]
    return leaf.kind + (f" {attributes}" if attributes else "")


def _combine(*divisors: dict[str, int]) -> dict[str, int]:
    names = (name for each in divisors for name in each)
    joined = {name: math.lcm(*(each.get(name) or 1 for each in divisors)) for name in names}
    return {name: divisor for name, divisor in joined.items() if divisor > 1}


class Description:
    def __init__(self, request: Request) -> None:
        self.request, source = request, request.source
        self.backend = triton.compiler.make_backend(request.target)
        self.options = self.backend.parse_options(dict(request.options))
        self.leaves = sources.list_leaves(source)
        marks = {name for leaf in self.leaves for name, _ in leaf.other_attributes}
        self.has_large_tensor = wide_offsets.PLACE_MARK in marks and not request.is_variant
        # Unless it is widened, a kernel for a large tensor has the same binary as any other.
        ignored = () if wide_offsets.WIDEN_MARK in marks else wide_offsets.MARKS
        inherited = getattr(source, "flagtree_family", None) if request.is_variant else None
        self.family: dict[str, Any] = inherited or {
            **describe_function(source.fn, request.target),
            "binary": self.backend.binary_ext,
            "arguments": [[leaf.name, _describe_leaf(leaf, ignored)] for leaf in self.leaves],
            "options": dict(_list_options(self.backend, self.options)),
        }
        source.flagtree_family = self.family
        self.ones = [leaf.name for leaf in self.leaves if leaf.is_one]
        #: Of the values that a launch passes.
        self.names = [
            each.name for each in self.leaves if each.kind != "constexpr" and not each.is_one
        ]
        self._divisors = {leaf.name: leaf.divisor for leaf in self.leaves}

    def _ask_backend(self, method: str, subject: Any) -> dict[str, int]:
        own = (
            getattr(self.backend, method)(subject, self.names)
            if hasattr(self.backend, method)
            else {}
        )
        return _combine(self._divisors, own)

    @property
    def offers(self) -> dict[str, int]:
        """What holds for the launches that this is asked for."""
        return self._ask_backend("list_offers", self.options)

    def describe_member(self, kernel: Any) -> dict[str, Any]:
        return {"ones": self.ones, "divisors": self._ask_backend("list_needs", kernel.metadata)}

    def list_unmet(self, member: dict[str, Any]) -> list[str]:
        """Why a binary of the same family cannot serve."""
        offers = self.offers
        unmet = [f"{name} is not 1" for name in member["ones"] if name not in self.ones]
        # Only a launch has every argument at hand.
        if not self.request.is_launch:
            unmet += [f"{name} is a constant" for name in self.ones if name not in member["ones"]]
        return unmet + [
            f"{name} is not divisible by {divisor}"
            if name in self._divisors
            else f"it is not for {name}"
            for name, divisor in member["divisors"].items()
            if offers.get(name, 1) % divisor
        ]

    def widen(self) -> Description:
        """The same request, of the family in which every tensor has 64-bit offsets."""
        arguments = [[each.name, _describe_leaf(each, wide_offsets.MARKS)] for each in self.leaves]
        options = self.family["options"] | {WIDE_OPTION: "True"}
        wide = copy.copy(self)
        wide.family = self.family | {"arguments": arguments, "options": options}
        return wide

    def relax(self, ones: list[str], divisible: list[str]) -> Any:
        """A source of the same family."""
        source = sources.relax(self.request.source, ones, divisible)
        source.flagtree_family = self.family
        return source


def flatten(family: dict[str, Any]) -> dict[str, str]:
    """By the words with which a message names each part."""
    options = {f"the option {name}": value for name, value in family["options"].items()}
    arguments = {name: kind.removeprefix("= ") for name, kind in family["arguments"]}
    return {"Triton": family["triton"], "the binary": family["binary"], **arguments, **options}
