"""The examples check themselves against torch."""

import pytest
import torch

from programs import ADD_KERNEL, EXAMPLES, run, run_source

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "backend, device", [("cpu", "cpu"), pytest.param("nvidia", "cuda", marks=needs_gpu)]
)
def test_example_runs_without_a_c_compiler(example, backend, device, tmp_path):
    no_tools = {"PATH": tmp_path, "CC": tmp_path / "missing", "TRITON_CACHE_DIR": tmp_path}
    assert f"on {device}" in run(example, FLAGTREE_BACKEND=backend, **no_tools)


@needs_gpu
def test_two_backends_in_one_process(tmp_path):
    program = """
    import flagtree
    assert "cubin" in check_add("cuda").asm
    with flagtree.use("cpu"):
        assert "obj" in check_add("cpu").asm
    check_add("cuda")
    """
    run_source(tmp_path, ADD_KERNEL, program)
