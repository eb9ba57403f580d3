"""torch.compile, with Triton kernels on the CPU."""

import copy

import torch
import triton
from torch import nn

import flagtree
from programs import ADD_KERNEL, run_source


class Transformer(nn.Module):
    def __init__(self, words=97, width=48):
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        layer = nn.TransformerEncoderLayer(
            width, 4, 100, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.layers = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(width, words)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1] - 1)
        logits = self.head(self.layers(self.embedding(tokens[:, :-1]), mask, is_causal=True))
        return nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def train(model, step, batches):
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9), []
    for tokens in batches:
        optimizer.zero_grad()
        loss = step(tokens)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses), list(model.parameters())


def test_a_transformer_trains_as_in_eager_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    launches = []
    monkeypatch.setattr(triton.knobs.runtime.launch_enter_hook, "calls", [launches.append])
    torch.manual_seed(0)
    eager = Transformer()
    model, batches = copy.deepcopy(eager), torch.randint(97, (8, 6, 22))
    compiled = torch.compile(model, options={"cpu_backend": "triton", "compile_threads": 1})
    with flagtree.use("cpu"):
        found = train(model, compiled, batches)
    torch.testing.assert_close(found, train(eager, eager, batches), rtol=1e-4, atol=1e-4)
    print(f"{len(launches)} launches")
    assert len(launches) > 20 * len(batches)


def test_fast_kernels_are_timed_briefly_and_other_work_as_before(tmp_path):
    program = """
    import torch
    from torch._inductor.runtime.benchmarking import Benchmarker, benchmarker

    periods = []
    Benchmarker.benchmark_cpu = lambda _, work, warmup, rep: periods.append(rep) or 0.5
    options = {"cpu_backend": "triton", "compile_threads": 1}
    x = torch.randn(1 << 20)
    assert torch.equal(torch.compile(lambda x: x * 2, options=options)(x), x * 2)
    assert set(periods) == {0, 15}, periods
    benchmarker.benchmark(x.sum, device="cpu")
    assert periods[-1] == 100
    """
    run_source(tmp_path, program, TORCHINDUCTOR_CACHE_DIR=tmp_path, FLAGTREE_BACKEND="cpu")


def test_other_kernels_keep_the_backend_that_was_asked_for(tmp_path):
    program = """
    import flagtree

    compiled = torch.compile(
        lambda x: x * 2 + 1, dynamic=False, options={"cpu_backend": "triton", "compile_threads": 1}
    )
    for size in (100, 300):
        assert torch.equal(compiled(x := torch.arange(float(size))), x * 2 + 1)
        assert check_add().metadata.target.backend == "npu"
        assert "Ascend" in flagtree.device().name
    """
    output = run_source(
        tmp_path, ADD_KERNEL, program, FLAGTREE_BACKEND="ascend", FLAGTREE_SIMULATE="1",
        TORCHINDUCTOR_CACHE_DIR=tmp_path,
    )  # fmt: skip
    assert output.count("torch.compile runs its own kernels on 'cpu'") == 1


def test_a_gpu_is_lent_to_torch_compile_in_the_same_way(tmp_path):
    program = """
    import torch, triton
    from torch._inductor.runtime import triton_helpers

    backends = triton.backends.backends
    assert type(triton.runtime.driver.active) is backends["cpu"].driver
    torch.cuda.is_available = lambda: True
    backends["nvidia"].driver.__init__ = lambda self: None
    for choose in (triton_helpers.set_driver_to_gpu, triton_helpers.set_driver_to_cpu) * 2:
        choose()
        assert type(triton.runtime.driver.active) is backends["cpu"].driver
    """
    output = run_source(tmp_path, program, FLAGTREE_BACKEND="cpu")
    assert output.count("torch.compile runs its own kernels on") == 1 and "'nvidia'" in output
