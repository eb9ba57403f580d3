"""The examples on flagtree-cpu beside torch eager, on the same threads, with outputs checked."""

import os
import tempfile
from collections.abc import Iterator

import torch
import triton

import flagtree
from common import EXAMPLES, Work, load_example, print_table, time_in_turns

Case = tuple[str, Work, Work]


def cases() -> Iterator[Case]:
    """Both sides allocate their output, and return it."""
    softmax, layer_norm, matmul = map(load_example, ("softmax", "layer_norm", "matmul"))

    def into(run, *inputs: torch.Tensor) -> Work:
        def work() -> torch.Tensor:
            out = torch.empty_like(inputs[0])
            run(*inputs, out)
            return out

        return work

    for width in (1024, 1000):
        x, weight, bias = torch.randn(4096, width), torch.randn(width), torch.randn(width)
        yield f"softmax, 4096 x {width}", into(softmax.softmax, x), lambda x=x: torch.softmax(x, 1)
        yield (
            f"layer norm, 4096 x {width}",
            into(layer_norm.forward, x, weight, bias),
            lambda x=x, w=weight, b=bias: torch.nn.functional.layer_norm(x, w.shape, w, b),
        )
    for size in (1024, 1000):
        a, b = torch.randn(size, size), torch.randn(size, size)
        yield f"matmul, {size}^3", into(matmul.matmul, a, b), lambda a=a, b=b: torch.mm(a, b)


def measure_speed() -> None:
    rows = []
    for name, ours, eager in cases():
        torch.testing.assert_close(
            ours(), eager(), rtol=1e-4, atol=1e-3 if "matmul" in name else 1e-5
        )
        mine, theirs = time_in_turns([ours, eager], rounds=15, calls=10)
        rows.append([name, f"{mine * 1e3:.2f}", f"{theirs * 1e3:.2f}", f"{theirs / mine:.2f}x"])
    print_table(["fp32", "FlagTree, ms", "torch eager, ms", "speed"], rows)


def measure_compile_times() -> None:
    slowest: dict[str, float] = {}

    def record(src, times, **_: object) -> None:
        slowest[src.name] = max(slowest.get(src.name, 0), times.total / 1e6)

    triton.knobs.compilation.listener = record
    for path in sorted(EXAMPLES.glob("*.py")):
        load_example(path.stem).main()
    triton.knobs.compilation.listener = None
    print()
    print_table(["kernel", "slowest compilation, s"], [[k, f"{s:.2f}"] for k, s in slowest.items()])


def main() -> None:
    with flagtree.use("cpu"), tempfile.TemporaryDirectory() as empty_cache:
        os.environ["TRITON_CACHE_DIR"] = empty_cache
        device = flagtree.device()
        assert device.core_count == torch.get_num_threads()
        print(f"{device.name}, {flagtree.target('cpu').arch}, {device.core_count} threads")
        print(f"Triton {triton.__version__}, torch {torch.__version__}\n")
        measure_compile_times()
        measure_speed()


if __name__ == "__main__":
    main()
