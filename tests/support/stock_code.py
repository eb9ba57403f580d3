"""Digests of the code of Triton's that `tests/stock/replaced.txt` names.

Run as a program, it records those of the installed release. It reads Triton without importing it.
"""

import ast
import hashlib
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

LIST = Path(__file__).resolve().parents[1] / "stock/replaced.txt"
DIGESTS = LIST.with_name("digests")
ABSENT = "absent"


def _read_list():
    return [line for line in LIST.read_text().splitlines() if line and not line.startswith("#")]


def list_replaced():
    return {line.split()[0] for line in _read_list() if not line.startswith(" ")}


def get_version():
    """Without a build's suffix."""
    return version("triton").partition("+")[0]


def _is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _normalize(node):
    """The same for any layout, comments and docstrings, and on any Python, unlike `ast.dump`."""
    if isinstance(node, ast.JoinedStr):
        # Some Pythons leave empty strings between the fields of an f-string.
        return [_normalize(each) for each in node.values if getattr(each, "value", None) != ""]
    if isinstance(node, list):
        return [_normalize(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return node
    fields = sorted(ast.iter_fields(node))
    given = [(name, _normalize(value)) for name, value in fields if value not in (None, [])]
    return type(node).__name__, given


def _list_bound(statement):
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.ImportFrom(names=names):
            return [each.asname or each.name for each in names]
    return []


def digest(package, name):
    """Of the statements that define `name`, in the folder `package`."""
    path, parts = package, name.split(".")
    while parts and (path / parts[0]).is_dir():
        path /= parts.pop(0)
    is_file = parts and (path / f"{parts[0]}.py").exists()
    path /= f"{parts.pop(0)}.py" if is_file else "__init__.py"
    # A compiled module has no source.
    found = [ast.parse(path.read_bytes())] if path.exists() else []
    for part in parts:
        statements = [each for owner in found for each in getattr(owner, "body", ())]
        found = [each for each in statements if part in _list_bound(each)]
    return hashlib.sha256(ascii(_normalize(found)).encode()).hexdigest()[:16] if found else ABSENT


def digest_installed():
    package = Path(find_spec("triton").origin).parent
    return {
        name: digest(package, name) for name in sorted(line.split()[0] for line in _read_list())
    }


def read_recorded():
    """The digests of each release, oldest first."""
    paths = sorted(DIGESTS.glob("*.txt"), key=lambda path: [*map(int, path.stem.split("."))])
    return {path.stem: dict(map(str.split, path.read_text().splitlines())) for path in paths}


if __name__ == "__main__":
    lines = (f"{name} {value}\n" for name, value in digest_installed().items())
    (DIGESTS / f"{get_version()}.txt").write_text("".join(lines))
