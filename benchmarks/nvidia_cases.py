"""What `nvidia.py` measures. Each side of the comparison imports this in a process of its own."""

import ctypes
import functools
import math
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel

from common import Work, load_example, time_in_turns
from workloads import WORKLOADS, Case
from workloads.case import launch, randn
from workloads.liger import LIGER_WORKLOADS

torch.set_default_device("cuda")
SUITE = {each.name: each for each in (*WORKLOADS, *LIGER_WORKLOADS) if each.is_llm}
matmul_kernel = load_example("matmul").matmul_kernel.fn
add_kernel = load_example("vector_add").add_kernel

#: Block sizes, warps and stages. Each side gets the better of the two.
MATMUL_CONFIGS = (128, 256, 64, 8, 3), (128, 128, 64, 4, 4)
FEW_ROWS_CONFIGS = (16, 32, 256, 4, 4), (16, 64, 128, 4, 4)
CHAIN_LENGTH = 100

#: The work that `time_kernel` times: alternatives, then the vendor's library if there is one.
_prepared: list[Work] = []
_compile_seconds: list[float] = []
triton.knobs.compilation.listener = lambda times, **_: _compile_seconds.append(times.total / 1e6)


def describe_machine() -> str:
    return f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, torch {torch.__version__}"


def list_suite() -> list[str]:
    return list(SUITE)


def _prepare(*cases: Case, library: Work | None = None) -> tuple[str, float]:
    """Checks the cases. Returns their label, and the seconds that were spent compiling."""
    _compile_seconds.clear()
    for case in cases:
        case.check()
    _prepared[:] = [*(case.run for case in cases), library]
    torch.cuda.empty_cache()
    return cases[0].label, sum(_compile_seconds)


def _time(work: Work) -> float:
    return 1e3 * triton.testing.do_bench(work, warmup=5, rep=25, return_mode="median")


def time_kernel() -> float:
    return min(map(_time, _prepared[:-1]))


def time_library() -> float:
    return _time(_prepared[-1]) if _prepared[-1] else math.nan


def prepare_workload(name: str, ragged: bool) -> tuple[str, float]:
    return _prepare(SUITE[name].build(ragged, small=False))


def _configure(block_m: int, block_n: int, block_k: int, warps: int, stages: int) -> triton.Config:
    blocks = {"BLOCK_M": block_m, "BLOCK_N": block_n, "BLOCK_K": block_k}
    return triton.Config(blocks, num_warps=warps, num_stages=stages)


def _multiply(kernel: triton.KernelInterface, a, b, c, **options: int) -> Work:
    (m, k), n = a.shape, b.shape[1]

    def grid(config: dict[str, int]) -> tuple[int]:
        return (-(-m // config["BLOCK_M"]) * -(-n // config["BLOCK_N"]),)

    return launch(kernel, grid, a, b, c, m, n, k, *a.stride(), *b.stride(), *c.stride(), **options)


def prepare_matmul(m: int, n: int, k: int) -> tuple[str, float]:
    a, b, c = randn(m, k), randn(k, n), randn(m, n)
    reference = functools.cache(lambda: [a.float() @ b.float()])
    configs = (_configure(*each) for each in (MATMUL_CONFIGS if m > 16 else FEW_ROWS_CONFIGS))
    runs = (_multiply(matmul_kernel, a, b, c, **config.all_kwargs()) for config in configs)
    cases = (Case(f"matmul, {m} x {n} x {k}", run, [c], reference) for run in runs)
    return _prepare(*cases, library=lambda: torch.mm(a, b, out=c))


def prepare_attention(causal: bool) -> tuple[str, float]:
    *qkv, out = (randn(4, 16, 4096, 128) for _ in range(4))

    def cudnn() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return F.scaled_dot_product_attention(*qkv, is_causal=causal)

    run = functools.partial(load_example("flash_attention").attention, *qkv, out, causal)
    label = f"{'causal ' * causal}attention, 64 heads x 4096 x 128"
    return _prepare(Case(label, run, [out], lambda: [cudnn().float()]), library=cudnn)


def prepare_chain(size: int) -> tuple[str, float]:
    first, step, *buffers = (torch.randn(size) for _ in range(4))

    def chain() -> None:
        for index in range(CHAIN_LENGTH):
            source = buffers[1 - index % 2] if index else first
            add_kernel[(triton.cdiv(size, 1024),)](
                source, step, buffers[index % 2], size, BLOCK=1024
            )

    chain()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        chain()
    label = f"graph of {CHAIN_LENGTH} additions of {size}"
    return _prepare(Case(label, graph.replay, buffers[1:], lambda: [first + CHAIN_LENGTH * step]))


@triton.jit
def sum_of_many(out, a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    total = (
        tl.load(a + offsets) + tl.load(b + offsets) + tl.load(c + offsets) + tl.load(d + offsets)
    )
    tl.store(out + offsets, total + e + f + g + h + i + j + k + m + n + o + p + q)


def _launch_bare(compiled: triton.compiler.CompiledKernel, *values: int) -> Callable[[], int]:
    slots = [ctypes.c_uint64(value) for value in (*values, 0, 0)]
    pointers = (ctypes.c_void_p * len(slots))(*map(ctypes.addressof, slots))
    pointers.slots = slots
    function = ctypes.c_void_p(compiled.function)
    bare = ctypes.CDLL("libcuda.so.1").cuLaunchKernel
    return functools.partial(bare, function, 1, 1, 1, 128, 1, 1, 0, None, pointers, None)


def time_launches() -> dict[str, float]:
    """Microseconds on the host."""
    x, y, out = (torch.randn(1024) for _ in range(3))
    tuned = triton.autotune([triton.Config({"BLOCK": n}) for n in (1024, 2048)], ["size"])(
        add_kernel
    )
    compiled = add_kernel[(1,)](x, y, out, 1024, BLOCK=1024)
    launches = {
        "5 arguments": lambda: add_kernel[(1,)](x, y, out, 1024, BLOCK=1024),
        "18 arguments": lambda: sum_of_many[(1,)](
            out, x, y, x, y, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, BLOCK=1024
        ),
        "autotuned": lambda: tuned[(1,)](x, y, out, 1024),
        "bare `cuLaunchKernel`, through ctypes": _launch_bare(
            compiled, x.data_ptr(), y.data_ptr(), out.data_ptr(), 1024
        ),
        "`torch.add`": lambda: torch.add(x, y, out=out),
    }
    for name, work in launches.items():
        expected = 2 * (x + y) + 90 if name == "18 arguments" else x + y
        Case(name, work, [out], lambda expected=expected: [expected]).check()
    # A default device slows every call of torch.
    torch.set_default_device(None)
    seconds = time_in_turns(list(launches.values()), 40, 200, torch.cuda.synchronize)
    torch.set_default_device("cuda")
    return {name: 1e6 * each for name, each in zip(launches, seconds, strict=True)}


def time_autotuning() -> float:
    """Seconds for the first call of a matmul with 16 configurations that no cache has."""
    configs = [
        _configure(block_m, block_n, block_k, warps, stages=3)
        for block_m in (64, 128)
        for block_n in (64, 128)
        for block_k in (32, 64)
        for warps in (4, 8)
    ]
    a, b, c = (randn(2048, 2048, dtype=torch.float16) for _ in range(3))
    run = _multiply(triton.autotune(configs, ["m", "n", "k"])(matmul_kernel), a, b, c)
    start = time.perf_counter()
    run()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    Case("autotuned matmul", run, [c], lambda: [a.float() @ b.float()]).check()
    return seconds
