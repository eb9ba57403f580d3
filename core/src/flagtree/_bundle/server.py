"""Answers from a bundle, for `FLAGTREE_BUNDLE`."""

from __future__ import annotations

import atexit
import errno
import functools
import json
import shutil
import tempfile
from typing import Any

from triton import knobs

from flagtree import BundleError
from flagtree._bundle import choices, misses, storage
from flagtree._bundle.descriptions import Description
from flagtree._bundle.storage import Bundle, Entry
from flagtree.triton_compat import sources, watching
from flagtree.triton_compat.requests import Request, Tuning

_UNWRITABLE = errno.EACCES, errno.ENOENT, errno.ENOTDIR, errno.EPERM, errno.EROFS


@functools.cache
def _move_cache() -> None:
    knobs.cache.dir = folder = tempfile.mkdtemp(prefix="flagtree-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _compile(request: Request) -> Any:
    try:
        return request.carry_out()
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
    _move_cache()
    return request.carry_out()


class Server:
    def __init__(self, path: str) -> None:
        misses.read_policy()
        self._bundle = Bundle(path)

    def _require_chip(self, chip: str) -> None:
        chips = self._bundle.kernels.list_chips()
        if chips and storage.name_folder(chip) not in chips:
            raise BundleError(
                f"the bundle {self._bundle.folder} is for another chip or instruction set: it has "
                f"{', '.join(each.replace('-', ':', 1) for each in chips)}, and this is {chip}. "
                "Remedy: record it here too, or with --target"
            )

    def _explain(self, wanted: Description) -> str:
        entries = self._bundle.kernels.list_namesakes(wanted.family)
        nearest = min(
            (misses.list_differences(wanted, each) for each in entries), key=len, default=[]
        )
        place = watching.Launch({}, wanted.request.source).place
        cause = f"Unlike in its nearest entry, {'; '.join(nearest)}"
        return (
            f"{place}: the bundle {self._bundle.folder} lacks the kernel {wanted.family['name']}. "
            f"{cause if nearest else 'It has no kernel of that name'}."
        )

    def _open(self, wanted: Description) -> Any:
        """None if no binary suits."""
        entries = self._bundle.kernels.list_family(wanted.family)
        if not (usable := [each for each in entries if not wanted.list_unmet(each.member)]):
            return None
        entry, source = max(usable, key=Entry.rank), wanted.request.source
        if entry.member["ones"] != wanted.ones or source.flagtree_family != wanted.family:
            source = wanted.relax(entry.member["ones"], wanted.names)
        digest = json.loads(entry.metadata_file.read_bytes())["hash"]
        kernel = sources.open_kernel(source, entry.metadata_file, entry.binary_file, digest)
        kernel.flagtree_is_served = True
        return kernel

    def answer(self, request: Request) -> Any:
        wanted = Description(request)
        kernel = self._open(wanted)
        if wanted.has_large_tensor:
            # This one tells whether a launch overflows, and is right in either case.
            wide = self._open(wanted := wanted.widen())
            if kernel and wide:
                kernel.flagtree_checked = wide
            else:
                kernel = wide
        if kernel:
            return kernel
        self._require_chip(wanted.family["chip"])
        misses.report(lambda: self._explain(wanted))
        return _compile(request)

    def choose(self, tuning: Tuning) -> Any:
        """It depends on the bundle and the call alone, so that all ranks agree."""
        family, key = choices.describe_tuning(tuning)
        self._require_chip(family["chip"])
        exact = self._bundle.choices.find(family, key)
        configs = tuning.list_configs()
        config = exact and choices.find_config(configs, exact.content)
        if config and _is_served(tuning, config):
            return config
        entries = self._bundle.choices.list_family(family)
        entries.sort(key=lambda entry: choices.measure_distance(key, entry.member))
        found = (choices.find_config(configs, entry.content) for entry in entries)
        recorded = list({id(each): each for each in found if each}.values())
        # For a chip that was absent, there are kernels and no choices.
        for config in *recorded, *configs:
            if _is_served(tuning, config):
                return config
        for config in recorded:
            try:
                tuning.prepare(config)
            except watching.SKIPPED_ERRORS:
                continue
            return config
        if misses.read_policy() == "error":
            # This tells what the kernel differs in.
            tuning.prepare(configs[0])
        misses.report(
            lambda: f"the bundle {self._bundle.folder} has no choice for {family['name']}"
        )
        return None


def _is_served(tuning: Tuning, config: Any) -> bool:
    try:
        with misses.probing():
            return hasattr(tuning.prepare(config), "flagtree_is_served")
    except watching.SKIPPED_ERRORS:
        pass
    return False
