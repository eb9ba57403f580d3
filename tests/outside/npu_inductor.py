"""torch.compile through torch_npu's own Inductor backend, against torch on the host."""

import npu_inductor_graft
import pytest
import torch
import torch.nn.functional as F
from torch._inductor.utils import run_and_get_code

npu_inductor_graft.install()


def normal(*shape, dtype=torch.float32):
    return lambda: torch.randn(shape).to(dtype)


def below(limit, *shape):
    return lambda: torch.randint(limit, shape)


def rotate(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def quantise(x):
    scale = x.abs().amax(-1, keepdim=True) / 127
    return (x / scale).round().clamp(-127, 127).to(torch.int8), scale


def step_adam(weight, gradient, mean, square):
    mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square.abs() + 0.01 * gradient**2
    return weight - 0.01 * mean / (square.sqrt() + 1e-3), mean, square


ROWS, ROW, HALVES = normal(37, 1000), normal(1000), normal(37, 1000, dtype=torch.float16)
BF16 = normal(5, 77, 96, dtype=torch.bfloat16)
CASES = {
    "scale and shift": (lambda x, w, b: x * w + b, ROWS, ROW, ROW),
    "GELU": (lambda x: x / 2 * (1 + torch.erf(x * 0.7071)), ROWS),
    "GELU by tanh": (lambda x, b: F.gelu(x + b, approximate="tanh"), ROWS, ROW),
    "SwiGLU": (lambda gate, up: F.silu(gate) * up, HALVES, HALVES),
    "residual in bf16": (lambda x, y: (x + y).relu(), BF16, BF16),
    "where": (lambda x, y: torch.where((x > 0) & (y < 1), x, y * 0.1), ROWS, ROWS),
    "softplus": (lambda x: torch.log1p(x.exp()), ROWS),
    "Adam": (step_adam, ROWS, ROWS, ROWS, ROWS),
    "integers": (lambda x, y: (x * 7 + y) % 13 - (x >> 2), below(1000, 33, 70), below(50, 33, 70)),
    "transpose": (lambda x, y: x.T + y, normal(70, 130), normal(130, 70)),
    "permute": (lambda x: (x.permute(0, 2, 1, 3) * 2).contiguous(), normal(2, 19, 6, 48)),
    "slices": (lambda x: x[:, 1::2] - x[:, ::2], ROWS),
    "rotary": (rotate, normal(4, 33, 64), normal(33, 64), normal(33, 64)),
    "causal mask": (lambda x: (x * 0.5).tril(), normal(3, 50, 50)),
    "embedding": (lambda table, ids: F.embedding(ids, table) * 3, normal(90, 72), below(90, 41)),
    "row sums": (lambda x: (x * x).sum(1), ROWS),
    "column means": (lambda x: x.sigmoid().mean(0), ROWS),
    "sum of all": (lambda x, y: (x - y).abs().sum(), ROWS, ROWS),
    "maximum": (lambda x: (x + 1).amax(-1), ROWS),
    "argmax": (lambda x: (x + 1).argmax(-1), ROWS),
    "softmax": (lambda x: (x * 0.125).softmax(-1), ROWS),
    "long log-softmax": (lambda x: (x * 2).log_softmax(-1), normal(3, 50257)),
    "RMSNorm": (lambda x, w: x * torch.rsqrt(x.square().mean(-1, True) + 1e-6) * w, ROWS, ROW),
    "LayerNorm": (lambda x, y, w, b: F.layer_norm(x + y, (1000,), w, b), ROWS, ROWS, ROW, ROW),
    "quantisation": (quantise, ROWS),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_a_function(name):
    torch.manual_seed(0)
    function, *makers = CASES[name]
    inputs = [make() for make in makers]
    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    found, (code,) = run_and_get_code(compiled, *(each.npu() for each in inputs))
    # The backend falls back on Inductor's usual kernels if its own do not pass the front end.
    kernels = code.count("@triton.jit")
    assert 0 < kernels == code.count("'grid_type': 'GridNpu'")
    tolerance = {"rtol": 1e-4, "atol": 1e-4} if inputs[0].dtype == torch.float32 else {}
    torch.testing.assert_close(found, function(*inputs), check_device=False, **tolerance)
