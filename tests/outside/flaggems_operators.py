"""FlagGems' operators, called directly and compared with torch. Each must launch a kernel.

`flag_gems.ops` has the generic kernels; the top-level names may be a vendor's, which call torch.
Left out, for reasons of their own: `fix` and `arctanh` demand CUDA tensors, `where_self` refuses
CPU tensors, `masked_select` asks torch for device properties, `roll` launches nothing, and the
`arm` configurations of `mm` and `upsample_nearest2d` do not match those kernels' parameters.
"""

import flag_gems.ops as ops
import pytest
import torch
import torch.nn.functional as F
import triton

SHAPE = (37, 129)


def real(*shape):
    return torch.randn(shape or SHAPE)


def unit():
    return torch.rand(SHAPE) * 0.9 + 0.05


def above_one():
    return 1 + 3 * unit()


def whole():
    return torch.randint(1, 20, SHAPE, dtype=torch.int32)


def flags():
    return real() > 0


def special():
    return real() / (whole() > 4) * (whole() > 2)


def indices(*shape):
    return torch.randint(37, shape or SHAPE)


CASES = {}


def add(names, make_arguments, reference=None):
    """`name:other` is compared with torch's `other`."""
    for entry in names.split():
        name, _, other = entry.partition(":")
        other = other or name
        homes = [torch.special] if name.startswith("special_") else [torch, F]
        found = (getattr(home, other.removeprefix("special_"), None) for home in homes)
        CASES[name] = make_arguments, reference or next(filter(None, found))


add(
    """abs absolute angle arcsinh arctan asinh atan ceil celu cos cosh deg2rad elu erf erfc exp exp2
    expm1 floor frac gelu hardshrink hardsigmoid hardswish i0 leaky_relu log_sigmoid:logsigmoid
    mish neg negative rad2deg reciprocal relu relu6 round selu sgn sigmoid sign signbit silu sin
    sinc sinh softplus softshrink square tan tanh trunc special_erfcx special_expit special_i0e
    special_i1 special_i1e tril triu sum mean max min argmax argmin trace diag diag_embed zeros_like
    ones_like count_nonzero nonzero t_copy""",
    lambda: [real()],
)
add("acos arccos arcsin asin atanh erfinv logit", lambda: [unit()])
add("acosh arccosh digamma lgamma log log10 log1p log2 rsqrt sqrt", lambda: [above_one()])
add("isfinite isinf isnan isneginf isposinf nan_to_num", lambda: [special()])
add(
    """add sub subtract mul multiply true_divide atan2 arctan2 copysign fmax fmin maximum minimum
    hypot logaddexp logaddexp2 ge gt le lt greater less_equal isclose nextafter rsub_tensor:rsub
    mse_loss huber_loss smooth_l1_loss heaviside""",
    lambda: [real(), real()],
)
add("pow_tensor_tensor:pow fmod_tensor:fmod xlogy", lambda: [above_one(), above_one()])
add(
    """eq ne not_equal floor_divide remainder gcd lcm bitwise_and_tensor:bitwise_and
    bitwise_or_tensor:bitwise_or bitwise_xor_tensor:bitwise_xor bitwise_left_shift
    bitwise_right_shift""",
    lambda: [whole(), whole()],
)
add(
    """eq_scalar:eq ne_scalar:ne ge_scalar:ge gt_scalar:gt le_scalar:le lt_scalar:lt
    bitwise_and_scalar:bitwise_and bitwise_or_scalar:bitwise_or""",
    lambda: [whole(), 7],
)
add("bitwise_not", lambda: [whole()])
add("logical_and logical_or logical_xor", lambda: [flags(), flags()])
add("logical_not all any", lambda: [flags()])
add("all_dim:all any_dim:any", lambda: [real() > 2.5, 1])
add("clamp_min clamp_max pow_tensor_scalar:pow rsub_scalar:rsub", lambda: [above_one(), 2.5])
add("clamp clip threshold", lambda: [real(), -0.5, 0.7])
add("addcmul addcdiv lerp_tensor:lerp", lambda: [real(), real(), above_one()])
add("lerp_scalar:lerp", lambda: [real(), real(), 0.3])
add("masked_fill", lambda: [real(), flags(), 2.0])
add(
    """softmax log_softmax cumsum cummax cummin max_dim:max min_dim:min logsumexp logcumsumexp
    argsort sort""",
    lambda: [real(), 1],
)
add("cumprod prod_dim:prod", lambda: [1 + real() / 20, 1])
add("sum_dim:sum mean_dim:mean amax amin flip var_mean std var_dim:var", lambda: [real(), [1]])
add("topk", lambda: [real(), 5])
add("glu", lambda: [real(37, 128)])
add("cat stack hstack vstack", lambda: [[real(), real(), real()]])
add("tile", lambda: [real(), (2, 3)])
add("constant_pad_nd pad", lambda: [real(), (1, 2, 3, 0)])
add("gather", lambda: [real(), 0, indices()])
add("index_select", lambda: [real(), 0, indices(50)])
add("index_add", lambda: [real(), 0, indices(50), real(50, 129)])
add("scatter_add", lambda: [real(), 0, indices(), real()])
add("embedding", lambda: [real(), indices(6, 11)])
add("bmm", lambda: [real(3, 37, 129), real(3, 129, 70)])
add("addmm", lambda: [real(70), real(), real(129, 70)])
add("mv", lambda: [real(), real(129)])
add("dot vdot kron", lambda: [real(129), real(129)])
add("vector_norm", lambda: [real(), 2, [1]], torch.linalg.vector_norm)
add("rms_norm", lambda: [real(), (129,), real(129), 1e-5])
add("native_layer_norm", lambda: [real(), (129,), real(129), real(129), 1e-5])
add("avg_pool2d", lambda: [real(2, 3, 19, 22), 3], F.avg_pool2d)
add("pixel_shuffle", lambda: [real(2, 8, 5, 7), 2])


@pytest.mark.parametrize("name", CASES)
def test_operator(name, monkeypatch):
    make_arguments, reference = CASES[name]
    torch.manual_seed(0)
    arguments, launches = make_arguments(), []
    expected = reference(*arguments)
    chain = triton.knobs.runtime.launch_enter_hook
    monkeypatch.setattr(chain, "calls", [*chain.calls, launches.append])
    found = getattr(ops, name)(*arguments)
    assert launches
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4, equal_nan=True)
