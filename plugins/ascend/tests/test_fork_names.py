"""The fork's names exist where its kernels run, and nowhere else."""

import re

import pytest
import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.compiler.code_generator import ast_to_ttir

import flagtree
from flagtree_ascend import language
from flagtree_ascend.language import extension
from programs import ADD_KERNEL, ROOT, run_source

PROBE = """
import importlib.util, sys, triton, triton.language as tl

def has(module):
    try:
        return bool(importlib.import_module(module))
    except ImportError:
        return False

modules = "language.extra.cann.extension experimental.tle.language backends.ascend.utils"
modules += " _C.libtriton.ascend"
found = [has(f"triton.{name}") for name in modules.split()]
found += [hasattr(tl, "insert_slice"), hasattr(tl.math, "tanh"), hasattr(tl.extra, "ascend")]
found.append(hasattr(triton.compiler.errors, "MLIRCompilationError"))
assert not has("triton.experimental.tle.language.gpu")
print("found", set(found))
"""


@pytest.mark.parametrize("backend", ["ascend", "cpu", "", "nvidia", "off"])
def test_who_sees_the_names(backend, tmp_path):
    is_stock = backend in ("nvidia", "off") or (
        not backend and pytest.importorskip("torch").cuda.is_available()
    )
    assert f"found {{{not is_stock}}}" in run_source(tmp_path, PROBE, FLAGTREE_BACKEND=backend)


def test_nvidia_refuses_what_stock_refuses():
    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.arange(0, 3), tl.zeros((3,), tl.float32))

    source = triton.compiler.ASTSource(kernel, {"x_ptr": "*fp32"})
    assert "tensor<4xf32>" in triton.compile(source, flagtree.target("cpu")).asm["ttir"]
    with pytest.raises(triton.CompilationError, match="power of 2"):
        triton.compile(source, flagtree.target("nvidia:sm90"))
    with pytest.raises(ValueError, match="power of 2"):
        tl.block_type(tl.float32, [3])


def test_the_front_end_as_torch_npus_inductor_calls_it():
    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.arange(0, 104), 1.0)

    source = triton.compiler.ASTSource(kernel, {"x_ptr": "*fp32"})
    options = triton.compiler.make_backend(flagtree.target("ascend:910B2")).parse_options({})
    context = ir.context()
    ir.load_dialects(context)
    assert "tensor<128xf32>" in str(ast_to_ttir(kernel, source, context, options, {}, {}))


def test_a_program_that_hides_gluon(tmp_path):
    """vllm-ascend does, before it imports Triton."""
    hide = """
    import sys, types
    for name in ("triton.experimental.gluon", "triton.experimental.gluon.language"):
        sys.modules[name] = types.ModuleType(name)
    """
    run_source(tmp_path, hide, ADD_KERNEL, "check_add()", FLAGTREE_BACKEND="cpu")


def test_the_manual_lists_every_name():
    listed = set(re.findall(r"\w+", (ROOT / "docs/migrating.md").read_text()))
    imported = {"Any", "annotations", "builtin", "cores", "enum", "indexing", "keywords", "slices"}
    names = {name for name in vars(extension) if not name.startswith("_")} - imported
    names |= {word for name in language.describe().names for word in name.split(".")}
    assert not names - listed
