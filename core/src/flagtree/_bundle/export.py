"""`flagtree bundle export`: a C header, and a library that launches a bundle's kernels."""

from __future__ import annotations

import collections
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import flagtree
from flagtree import BackendError, BundleError, _registry
from flagtree._bundle import c_text, storage
from flagtree._bundle.command import list_constants
from flagtree._bundle.descriptions import WIDE_OPTION
from flagtree._bundle.storage import Bundle, Entry
from flagtree._tools import targets
from flagtree.plugin import Export


def _choose_chip(entries: Sequence[Entry], wanted: str | None) -> str:
    chips = sorted({entry.family["chip"] for entry in entries})
    chosen = [targets.spell(flagtree.target(wanted))] if wanted else chips
    if len(chosen) != 1 or chosen[0] not in chips:
        raise BundleError(
            f"the bundle has kernels for {', '.join(chips) or 'no chip'}: name one with --target"
        )
    return str(chosen[0])


def _describe_binary(entry: Entry, names: list[str], how: Export, symbol: str) -> c_text.Binary:
    metadata = json.loads(entry.metadata_file.read_bytes())
    text, settings = how.describe(metadata)
    needs = dict.fromkeys(entry.member["ones"], 0) | entry.member["divisors"]
    numbered = [(number, needs[name]) for number, name in enumerate(names) if name in needs]
    return c_text.Binary(symbol, metadata["name"], text, settings, numbered)


def _describe_function(
    name: str, members: list[Entry], how: Export, folder: Path
) -> c_text.Function:
    """Copies the binaries to `folder`."""
    family, constants = members[0].family, list_constants(members[0].family)
    # Marks follow the type of an argument of a launch that overflowed 32-bit offsets.
    parameters = [(each, kind) for each, kind in family["arguments"] if each not in constants]
    for each, kind in parameters:
        if " " in kind or not c_text.name_type(kind):
            raise BackendError(f"C cannot pass {each}, which is {kind}")
    binaries, reasons = [], []
    for entry in sorted(members, key=Entry.rank, reverse=True):
        symbol = f"flagtree_code_{entry.folder.parent.name}_{entry.folder.name}"
        try:
            binaries.append(_describe_binary(entry, [each for each, _ in parameters], how, symbol))
            shutil.copyfile(entry.binary_file, folder / symbol)
        except BackendError as error:
            reasons.append(error)
    if not binaries:
        raise reasons[-1]
    return c_text.Function(name, parameters, constants | family["options"], binaries)


def _list_functions(
    prefix: str, entries: list[Entry], how: Export, folder: Path
) -> list[c_text.Function]:
    families = [list(group) for _, group in itertools.groupby(entries, lambda it: it.folder.parent)]
    names = [f"{prefix}_{c_text.make_identifier(each[0].family['name'])}" for each in families]
    counts, functions = collections.Counter(names), []
    for name, members in zip(names, families, strict=True):
        suffix = f"_{members[0].folder.parent.name[:8]}" if counts[name] > 1 else ""
        try:
            functions.append(_describe_function(name + suffix, members, how, folder))
        except BackendError as error:
            print(f"warning: {name}{suffix} is left out: {error}", file=sys.stderr)
    return functions


def _link(functions: list[c_text.Function], how: Export, folder: Path, library: Path) -> None:
    symbols = [binary.symbol for function in functions for binary in function.binaries]
    (folder / "tables.c").write_text("\n".join([*c_text.list_source_lines(functions), ""]))
    (folder / "code.s").write_text("\n".join([*c_text.list_assembly_lines(symbols), ""]))
    command: list[str | Path] = [
        *shlex.split(os.environ.get("CC") or "cc"), "-shared", "-fPIC", "-O2", "-pthread",
        "-fvisibility=hidden", "-I", Path(__file__).parent, "tables.c", "code.s", how.source,
        *how.libraries, "-ldl", "-Wl,-rpath,$ORIGIN", f"-Wl,-soname,{library.name}", "-o", library,
    ]  # fmt: skip
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if built.returncode:
        raise BundleError(f"the C compiler failed:\n{built.stderr}")


def export(path: str, output: Path, name: str, target: str | None) -> int:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name := name.strip()):
        raise BundleError(f"--name must be an identifier of C, not {name!r}")
    entries = list(map(storage.read_entry, Bundle(path).kernels.list_all()))
    chip = _choose_chip(entries, target)
    if not (how := _registry.require(chip.partition(":")[0]).export):
        raise BundleError(f"kernels for {chip} cannot be exported")
    entries = [
        entry
        for entry in entries
        if entry.family["chip"] == chip and WIDE_OPTION not in entry.family["options"]
    ]
    header, library = output / f"{name}.h", output.absolute() / f"lib{name}.so"
    with tempfile.TemporaryDirectory() as folder:
        if not (functions := _list_functions(name, entries, how, Path(folder))):
            raise BundleError("none of the bundle's kernels can be exported")
        output.mkdir(parents=True, exist_ok=True)
        _link(functions, how, Path(folder), library)
    header.write_text("\n".join([*c_text.list_header_lines(name, chip, functions), ""]))
    for needed in how.libraries:
        shutil.copy(needed, output)
    print(f"Wrote {header} and {output / library.name}, with {len(functions)} kernels for {chip}.")
    return 0
