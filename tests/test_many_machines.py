"""Ranks of one job, and machines that share a remote cache."""

import re
import shutil
import socket
import subprocess

import pytest
import torch

from programs import ADD_KERNEL, run, run_source

TRAINING = """
import os, sys, torch, triton, triton.language as tl
import torch.distributed as dist

@triton.jit
def swish(x_ptr, upstream_ptr, out_ptr, IS_BACKWARD: tl.constexpr):
    offsets = tl.program_id(0) * 32 + tl.arange(0, 32)
    x = tl.load(x_ptr + offsets)
    gate = tl.sigmoid(x)
    slope = tl.load(upstream_ptr + offsets) * gate * (1 + x * (1 - gate))
    tl.store(out_ptr + offsets, slope if IS_BACKWARD else x * gate)

class Swish(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        swish[(len(x),)](x, x, out := torch.full_like(x, torch.nan), False)
        return out

    @staticmethod
    def backward(context, upstream):
        (x,) = context.saved_tensors
        swish[(len(x),)](x, upstream.contiguous(), out := torch.full_like(x, torch.nan), True)
        return out

torch.manual_seed(0)
layer = model = torch.nn.Linear(8, 32)
x, y = torch.randn(64, 8), torch.randn(64, 32)
rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
if ranks > 1:
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(layer)
activate = torch.nn.functional.silu if sys.argv[1] == "torch" else Swish.apply
optimizer = torch.optim.SGD(model.parameters(), lr=2)
for _ in range(5):
    optimizer.zero_grad()
    (activate(model(x[rank::ranks])) - y[rank::ranks]).square().mean().backward()
    optimizer.step()
torch.save(layer.state_dict(), f"{sys.argv[1]}{rank}.pt")
if ranks > 1:
    dist.destroy_process_group()
"""


def test_two_ranks_train_as_one_process_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text(TRAINING)
    shared = {"FLAGTREE_BACKEND": "cpu", "TRITON_CACHE_DIR": tmp_path / "cache"}
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"
    torchrun += "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"
    run(*torchrun, "train.py", "ranks", GLOO_SOCKET_IFNAME="lo", **shared)
    run("train.py", "alone", **shared)
    run("train.py", "torch")
    for name in ("ranks0", "ranks1", "alone0"):
        torch.testing.assert_close(torch.load(f"{name}.pt"), torch.load("torch0.pt"))
    assert len(list(tmp_path.glob("cache/*/swish.obj"))) == 2


@pytest.fixture
def redis_port(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            yield port
        finally:
            server.terminate()


def test_a_second_machine_compiles_nothing(redis_port, tmp_path):
    program = """
    triton.knobs.compilation.listener = lambda cache_hit, **_: print("hit" if cache_hit else "miss")
    check_add()

    import flagtree
    source = triton.compiler.ASTSource(
        add_one, {"x_ptr": "*fp16", "size": "i32", "BLOCK": "constexpr"}, {"BLOCK": 64}
    )
    for name in ("ascend:910B2", "nvidia:sm90", "rpu"):
        triton.compile(source, flagtree.target(name))
    """
    remote = {
        "FLAGTREE_BACKEND": "cpu",
        "TRITON_CACHE_MANAGER": "triton.runtime.cache:RemoteCacheManager",
        "TRITON_REMOTE_CACHE_BACKEND": "triton.runtime.cache:RedisRemoteCacheBackend",
        "TRITON_REDIS_HOST": "127.0.0.1",
        "TRITON_REDIS_PORT": redis_port,
    }
    outputs = [
        run_source(tmp_path, ADD_KERNEL, program, TRITON_CACHE_DIR=tmp_path / machine, **remote)
        for machine in ("first", "second")
    ]
    events = [re.findall("^(?:hit|miss)$", output, re.MULTILINE) for output in outputs]
    assert events == [["miss"] * 4, ["hit"] * 4]
