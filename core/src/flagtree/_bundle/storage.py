"""A bundle's folder. docs/bundles.md describes the format."""

from __future__ import annotations

import hashlib
import json
import math
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flagtree import BundleError

FORMAT = 1
_MANIFEST, _SUMS = "bundle.json", "SHA256SUMS"
_DESCRIPTION, _METADATA = "entry.json", "kernel.json"
_KERNELS, _CHOICES = "kernels", "choices"
_LONGEST_NAME = 100


def name_folder(text: str) -> str:
    """Only to find things by. Each entry has its real names."""
    return re.sub(r"[^A-Za-z0-9_]", "-", text[:_LONGEST_NAME]) or "-"


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Entry:
    """A kernel or a choice, whose files have been verified."""

    folder: Path
    #: What all entries in the same parent folder have in common, and what tells this one.
    family: dict[str, Any]
    member: dict[str, Any]
    #: The configuration of a choice, or the name of a kernel's binary.
    content: Any

    @property
    def metadata_file(self) -> Path:
        return self.folder / _METADATA

    @property
    def binary_file(self) -> Path:
        return self.folder / str(self.content)

    def rank(self) -> tuple[int, int]:
        """A binary that assumes more is faster."""
        return len(self.member["ones"]), math.prod(self.member["divisors"].values())


def _verify(folder: Path) -> None:
    lines = (line.split() for line in (folder / _SUMS).read_text("ascii").splitlines())
    sums = {name: wanted for wanted, name in lines}
    if _DESCRIPTION not in sums:
        raise ValueError(f"{_SUMS} is incomplete")
    for name, wanted in sums.items():
        if hashlib.sha256((folder / Path(name).name).read_bytes()).hexdigest() != wanted:
            raise ValueError(f"{name} is truncated or altered: its SHA-256 is not that in {_SUMS}")
    fields = json.loads((folder / _DESCRIPTION).read_bytes())
    if isinstance(binary := fields["content"], str) and not {binary, _METADATA} <= sums.keys():
        raise ValueError(f"{_SUMS} is incomplete")


def read_entry(folder: Path) -> Entry:
    try:
        _verify(folder)
        fields = json.loads((folder / _DESCRIPTION).read_bytes())
        entry = Entry(folder, fields["family"], fields["member"], fields["content"])
        if (digest(entry.family), digest(entry.member)) != (folder.parent.name, folder.name):
            raise ValueError("it belongs in another folder")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BundleError(
            f"the bundle's entry {folder} is damaged: {error}. Remedy: copy or record it again"
        ) from None
    return entry


def _list_folders(parent: Path) -> list[Path]:
    """Drafts begin with a dot. Installers add `__pycache__`."""
    try:
        return sorted(
            Path(each) for each in os.scandir(parent) if each.is_dir() and each.name[0] != "."
        )
    except FileNotFoundError:
        return []


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _name_draft(parent: Path) -> Path:
    return parent / f".draft-{uuid.uuid4().hex}"


class Shelf:
    """The kernels or the choices, of all chips."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _locate_name(self, family: dict[str, Any]) -> Path:
        return self.folder / name_folder(family["chip"]) / name_folder(family["name"])

    def locate(self, family: dict[str, Any], member: dict[str, Any]) -> Path:
        return self._locate_name(family) / digest(family) / digest(member)

    def find(self, family: dict[str, Any], member: dict[str, Any]) -> Entry | None:
        folder = self.locate(family, member)
        return read_entry(folder) if folder.exists() else None

    def list_family(self, family: dict[str, Any]) -> list[Entry]:
        return list(map(read_entry, _list_folders(self._locate_name(family) / digest(family))))

    def list_namesakes(self, family: dict[str, Any]) -> Iterator[Entry]:
        for folder in _list_folders(self._locate_name(family)):
            yield from map(read_entry, _list_folders(folder))

    def list_chips(self) -> list[str]:
        """As the names of their folders."""
        return [each.name for each in _list_folders(self.folder)]

    def list_all(self) -> list[Path]:
        folders = [self.folder]
        for _ in "chip", "name", "family", "member":
            folders = [child for folder in folders for child in _list_folders(folder)]
        return folders

    def has(self, family: dict[str, Any], member: dict[str, Any]) -> bool:
        """For a recording. A damaged entry is removed, to be stored again."""
        try:
            return self.find(family, member) is not None
        except BundleError:
            shutil.rmtree(self.locate(family, member), ignore_errors=True)
            return False

    def add(
        self, family: dict[str, Any], member: dict[str, Any], content: Any, files: dict[str, bytes]
    ) -> Entry:
        """An entry appears whole or not at all. Of two processes, the first keeps its own."""
        fields = {"family": family, "member": member, "content": content}
        files = {_DESCRIPTION: json.dumps(fields).encode(), **files}
        sums = (f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())
        folder = self.locate(family, member)
        (draft := _name_draft(folder.parent)).mkdir(parents=True)
        try:
            for name, data in (files | {_SUMS: "".join(sums).encode()}).items():
                _write(draft / name, data)
            draft.rename(folder)
        except OSError:
            if not folder.exists():
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return read_entry(folder)

    def add_kernel(
        self, family: dict[str, Any], member: dict[str, Any], metadata: bytes, binary: bytes
    ) -> None:
        name = f"kernel.{family['binary']}"
        self.add(family, member, name, {_METADATA: metadata, name: binary})


class Bundle:
    def __init__(self, path: str | Path) -> None:
        self.folder = Path(path).expanduser().absolute()
        try:
            version = json.loads((self.folder / _MANIFEST).read_bytes())["format"]
        except OSError as error:
            raise BundleError(f"{path} is no bundle: {_MANIFEST}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError):
            raise BundleError(f"{self.folder / _MANIFEST} is truncated or altered") from None
        if version != FORMAT:
            raise BundleError(
                f"the bundle {path} has format {version!r}, and this release reads format "
                f"{FORMAT}. Remedy: pip install -U flagtree-core"
            )
        self.kernels, self.choices = Shelf(self.folder / _KERNELS), Shelf(self.folder / _CHOICES)

    @classmethod
    def create(cls, path: str | Path) -> Bundle:
        """Or opens it, if it is there."""
        (folder := Path(path).expanduser()).mkdir(parents=True, exist_ok=True)
        if not (folder / _MANIFEST).exists():
            _write(draft := _name_draft(folder), json.dumps({"format": FORMAT}).encode())
            draft.replace(folder / _MANIFEST)
        return cls(path)
