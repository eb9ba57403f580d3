import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from triton.backends.compiler import GPUTarget

import flagtree
from flagtree import launch


@pytest.mark.parametrize("name", ["nvidia:sm90", " NVIDIA : SM_90a\n", "nvidia:90"])
def test_target_spellings(name):
    assert flagtree.target(name) == GPUTarget("cuda", 90, 32)


@pytest.mark.parametrize(
    "name, cause",
    [
        ("nvidia", "write nvidia:sm90"),
        ("nvidia:sm9", "unknown NVIDIA chip 'sm9'"),
        ("cpu:z80", "unknown instruction set 'z80'"),
        ("tpu:v5", "unknown backend 'tpu'"),
    ],
)
def test_unknown_targets(name, cause):
    with pytest.raises(flagtree.BackendError, match=cause):
        flagtree.target(name)


@given(st.sampled_from(["", "cpu:", "nvidia:", "nvidia:sm"]), st.text(max_size=6))
def test_any_text_is_a_target_or_a_backend_error(prefix, text):
    try:
        assert flagtree.target(prefix + text).backend in ("cpu", "cuda")
    except flagtree.BackendError as error:
        assert "unknown" in str(error)


def test_device():
    with flagtree.use("cpu"):
        device = flagtree.device()
    assert device.torch == torch.device("cpu")
    assert device.name and device.core_count == torch.get_num_threads()
    device.synchronize()

    class Double(torch.autograd.Function):
        @staticmethod
        @device.amp_custom_fwd(cast_inputs=torch.float32)
        def forward(ctx, x):
            return 2 * x

        @staticmethod
        @device.amp_custom_bwd
        def backward(ctx, gradient):
            return 2 * gradient

    x = torch.randn(3, dtype=torch.bfloat16, requires_grad=True)
    with torch.autocast("cpu"):
        y = Double.apply(x)
    y.sum().backward()
    assert y.dtype == torch.float32 and x.grad.tolist() == [2, 2, 2]


def flatten(tree):
    return (
        [leaf for item in tree for leaf in flatten(item)]
        if isinstance(tree, tuple | list)
        else [tree]
    )


@given(
    st.recursive(
        st.sampled_from(["i32", "constexpr", "tensordesc<fp16[8, 8]>"]),
        lambda inner: st.lists(inner, max_size=3).map(tuple),
    )
)
def test_descriptors_expand_in_place_at_any_depth(types):
    calls = []

    def make_native(signature):
        return lambda *call: calls.append((flatten(signature["x"]), flatten(call[9:])))

    def expand(name):
        return launch.Expansion(("first", "second"), lambda value: ("first", "second"))

    launch.make_launcher({"x": types}, make_native, expand)(*range(9), types)
    expected = flatten([("first", "second") if "desc" in t else t for t in flatten(types)])
    assert calls == [(expected, expected)]
