"""How the CPU backend's compile time grows with a kernel's length, from a cold cache."""

import os
import sys
import tempfile
import time

import triton
import triton.language as tl

import flagtree


@triton.jit
def masked_loads(x_ptr, out_ptr, size, N: tl.constexpr):
    lanes, total = tl.arange(0, 128), tl.zeros((128,), tl.float32)
    for row in tl.static_range(N):
        total += tl.load(x_ptr + row * 128 + lanes, row * 128 + lanes < size, 0.0)
    tl.store(out_ptr + lanes, total)


@triton.jit
def masked_copies(x_ptr, out_ptr, size, N: tl.constexpr):
    for row in tl.static_range(N):
        lanes = row * 128 + tl.arange(0, 128)
        tl.store(out_ptr + lanes, tl.load(x_ptr + lanes, lanes < size) * 2, lanes < size)


@triton.jit
def gathers(x_ptr, out_ptr, size, N: tl.constexpr):
    lanes, total = tl.arange(0, 32), tl.zeros((32,), tl.float32)
    for row in tl.static_range(N):
        total += tl.load(x_ptr + (lanes * lanes ^ row), lanes + row < size, 0.0)
    tl.store(out_ptr + lanes, total)


@triton.jit
def scalars(x_ptr, out_ptr, size, N: tl.constexpr):
    for row in tl.static_range(N):
        tl.store(out_ptr + row, tl.exp(tl.load(x_ptr + row * size)))


@triton.jit
def sums(x_ptr, out_ptr, size, N: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, 2048))
    for _ in tl.static_range(N):
        x = x * 0.5 + tl.sum(x)
    tl.store(out_ptr + tl.arange(0, 2048), x)


@triton.jit
def sort(x_ptr, out_ptr, size, N: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, N), tl.sort(tl.load(x_ptr + tl.arange(0, N))))


def time_compilation(kernel: triton.JITFunction, count: int, target: str) -> float:
    signature = {"x_ptr": "*fp32", "out_ptr": "*fp32", "size": "i32", "N": "constexpr"}
    source = triton.compiler.ASTSource(kernel, signature, {"N": count})
    start = time.perf_counter()
    triton.compile(source, target=flagtree.target(target))
    return time.perf_counter() - start


def main(target: str = "cpu") -> None:
    time_compilation(masked_loads, 1, target)
    print("| Kernel | N | Seconds | N | Seconds | Ratio |\n| --- | --- | --- | --- | --- | --- |")
    for kernel in masked_loads, masked_copies, gathers, scalars, sums, sort:
        short, long = (1024, 16384) if kernel is sort else (100, 1000)
        first, second = (time_compilation(kernel, count, target) for count in (short, long))
        cells = (
            kernel.__name__,
            short,
            f"{first:.2f}",
            long,
            f"{second:.2f}",
            f"{second / first:.1f}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        main(*sys.argv[1:])
