"""Writes to a file where each attribute of Triton's modules and classes comes from.

With FlagTree on, it first launches a kernel, so that everything has been replaced. With FlagTree
off, it first imports the modules that an earlier survey, the second argument, has seen.
"""

import inspect
import json
import sys
from importlib import import_module
from pathlib import Path

import triton
import triton.language as tl

#: Python adds these to a class when it is first inspected or copied.
CACHES = "__annotations__", "__annotations_cache__", "__slotnames__"


@triton.autotune([triton.Config({"SIZE": 1})], key=[])
@triton.jit
def kernel(SIZE: tl.constexpr):
    pass


def describe(value):
    """`functools.wraps` copies a function's names, but not its code."""
    if isinstance(value, property):
        return f"property {describe(value.fget)}"
    if isinstance(value, staticmethod | classmethod):
        return describe(value.__func__)
    if inspect.isfunction(value):
        return f"{value.__code__.co_filename}:{value.__code__.co_firstlineno}"
    if isinstance(value, bool | int | float | str):
        return repr(value)
    kind = value if isinstance(value, type) else type(value)
    return f"{kind.__module__}.{kind.__qualname__}"


def list_attributes(name, module):
    for key, value in vars(module).items():
        yield f"{name}.{key}", value
        if isinstance(value, type) and value.__module__ == name:
            members = (each for each in vars(value) if each not in CACHES)
            yield from ((f"{name}.{key}.{each}", vars(value)[each]) for each in members)


def is_stock(kind):
    """Triton's abstract classes are there to be overridden, and ours may bear a stock name."""
    is_exported = vars(sys.modules[kind.__module__]).get(kind.__name__) is kind
    return kind.__module__.startswith("triton.") and is_exported and not inspect.isabstract(kind)


def list_overridden(backends):
    """The methods of stock backends that the subclasses in Triton's table override."""
    for ours in (kind for each in backends.values() for kind in (each.compiler, each.driver)):
        owner = next(filter(is_stock, ours.__mro__), None)
        for name in dir(owner) if owner else ():
            value = inspect.getattr_static(ours, name)
            if inspect.isroutine(value) and value is not inspect.getattr_static(owner, name):
                yield f"{owner.__module__}.{owner.__name__}.{name}", value


def main(output, earlier=None):
    if earlier:
        names = json.loads(Path(earlier).read_text())["modules"]
        for name in names:
            import_module(name)
    else:
        # The NVIDIA driver does this, but needs a GPU.
        import_module("flagtree.triton_compat.launching").extend()
        kernel[(1,)]()
        names = [name for name in sys.modules if name.partition(".")[0] == "triton"]
    found = dict(pair for name in names for pair in list_attributes(name, sys.modules[name]))
    found.update(list_overridden(triton.backends.backends))
    origins = {name.removeprefix("triton."): describe(value) for name, value in found.items()}
    Path(output).write_text(json.dumps({"modules": names, "origins": origins}))


if __name__ == "__main__":
    main(*sys.argv[1:])
