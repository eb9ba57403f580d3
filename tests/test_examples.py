"""The examples check themselves against torch."""

import pytest

from programs import ADD_KERNEL, EXAMPLES, needs_gpu, run, run_source


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "backend, device", [("cpu", "cpu"), pytest.param("nvidia", "cuda", marks=needs_gpu)]
)
def test_example_runs_without_a_c_compiler(example, backend, device, tmp_path):
    no_tools = {"PATH": tmp_path, "CC": tmp_path / "missing", "TRITON_CACHE_DIR": tmp_path}
    assert f"on {device}" in run(example, FLAGTREE_BACKEND=backend, **no_tools)


@needs_gpu
@pytest.mark.parametrize("default", ["cpu", "nvidia"])
def test_two_backends_in_one_process(default, tmp_path):
    program = """
    import flagtree, os, sys

    def count_launches_in_python(backend):
        device, stage = {"cpu": ("cpu", "obj"), "nvidia": ("cuda", "cubin")}[backend]
        calls = []
        sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
        assert stage in check_add(device).asm
        sys.setprofile(None)
        return calls.count(triton.JITFunction.run.__code__)

    default = os.environ["FLAGTREE_BACKEND"]
    (other,) = {"cpu", "nvidia"} - {default}
    counts = []
    for _ in range(3):
        counts.append(count_launches_in_python(default))
        with flagtree.use(other):
            counts.append(count_launches_in_python(other))
    # The very first launch creates the driver, and so is too early for a dispatcher to learn.
    assert counts == [1, 1, 1, 0, 0, 0], counts
    """
    run_source(tmp_path, ADD_KERNEL, program, FLAGTREE_BACKEND=default)
