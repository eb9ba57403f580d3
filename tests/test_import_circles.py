"""No module of core or of a plugin imports itself by way of others.

Imports inside functions, imports for type checkers, and calls of `import_module` all count.
Importing a module does not count as importing the packages above it.
"""

import ast
import graphlib
from fnmatch import fnmatchcase
from importlib.util import resolve_name

import pytest

from programs import ROOT

SOURCES = [ROOT / "core/src", *ROOT.glob("plugins/*/src")]
#: Each plugin's compiled module, which has no source here.
NATIVE = "_native"


def list_modules(folders):
    paths = {
        ".".join(path.relative_to(folder).with_suffix("").parts): path
        for folder in folders
        for path in folder.rglob("*.py")
    }
    return {name.removesuffix(".__init__"): path for name, path in paths.items()}


def spell(node, known):
    """The text of an expression, with `*` for each part that only running it would tell."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name):
            return known.get(name, "*")
        case ast.FormattedValue(value):
            return spell(value, known)
        case ast.JoinedStr(parts):
            return "".join(spell(part, known) for part in parts)
        case ast.BinOp(left, ast.Add(), right):
            return spell(left, known) + spell(right, known)
    return "*"


def list_imports(module, modules):
    path = modules[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    tree, known = ast.parse(path.read_text()), {"__name__": module, "__package__": package}
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value):
                known.setdefault(name, spell(value, known))
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(source, names, level):
                source = resolve_name("." * level + (source or ""), package)
                for each in names:
                    member = f"{source}.{each.name}"
                    yield member if member in modules or each.name == NATIVE else source
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [argument, *_],
            ):
                pattern = resolve_name(spell(argument, known), package)
                # A name that is wholly the caller's could be any module's.
                if pattern.strip("*."):
                    yield from (name for name in modules if fnmatchcase(name, pattern))


def find_circle(folders):
    """The modules of one circle, each importing the next, or none."""
    modules = list_modules(folders)
    graph = {name: sorted(set(list_imports(name, modules)) - {name}) for name in modules}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def test_there_is_no_import_circle():
    assert {"flagtree._registry", "flagtree_cpu"} < set(list_modules(SOURCES))
    circle = find_circle(SOURCES)
    assert not circle, " imports ".join(circle)


@pytest.mark.parametrize(
    "closing",
    [
        "import acme.first",
        "from acme import first",
        "from acme import NAME",
        "from .first import run",
        "def run():\n    from . import first",
        "if TYPE_CHECKING:\n    from acme.first import Kind",
        "importlib.import_module('acme.first')",
        "import_module('.first', __package__)",
        "import_module(f'{__package__}.first')",
        "import_module(f'acme.{name}')",
        "FIRST = 'acme.first'\ndef run():\n    import_module(FIRST)",
    ],
)
def test_a_circle_is_found(tmp_path, closing):
    (package := tmp_path / "acme").mkdir()
    (package / "__init__.py").write_text("from acme import first")
    (package / "first.py").write_text("from acme import second")
    (package / "second.py").write_text("")
    assert not find_circle([tmp_path])
    (package / "second.py").write_text(closing)
    assert {"acme.first", "acme.second"} <= set(find_circle([tmp_path]))
