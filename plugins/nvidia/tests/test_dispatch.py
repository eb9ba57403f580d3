"""`kernel[grid](...)` in C++ does what Triton's own Python does."""

import struct

import pytest

from flagtree import triton_compat

#: Reports the Python functions of Triton's runtime that a launch calls.
TRACE = """
import sys

def trace(launch):
    called = []
    def note(frame, event, _):
        if event == "call" and "/triton/runtime/" in frame.f_code.co_filename:
            called.append(frame.f_code.co_name)
    launch()
    sys.setprofile(note)
    launch()
    sys.setprofile(None)
    report(called)

@triton.jit
def sized(pointer, size, BLOCK: tl.constexpr = 128):
    tl.store(pointer + tl.arange(0, BLOCK), size)

def by_warps(*counts):
    return [triton.Config({"BLOCK": 32 * count}, num_warps=count) for count in counts]
"""


def with_trace(program):
    return TRACE + "if True:" + program


def test_cached_launches_stay_out_of_python(calls):
    seen = calls(
        with_trace("""
    times = iter([[3] * 3, [1] * 3, [2] * 3])
    time = lambda *_, **__: next(times)
    tuned = triton.autotune(by_warps(1, 2, 4), ["size"], do_bench=time)(sized)
    tuned[(0,)](Tensor(8192), 7)
    guessed = triton.heuristics({"BLOCK": lambda given: 2 * given["size"]})(sized)
    trace(lambda: sized[(1,)](size=7, pointer=Tensor(8192)))
    trace(lambda: tuned[lambda given: (given["BLOCK"],)](Tensor(8192), 7))
    trace(lambda: guessed[lambda given: (given["BLOCK"],)](Tensor(8192), 8))
    """)
    )
    assert seen[0::3] == seen[1::3] and seen[2::3] == [[], [], []]
    assert [(each["grid"][0], each["threads"]) for each in seen[1::3]] == [
        (1, 128), (64, 64), (16, 128),
    ]  # fmt: skip


def test_native_launches_can_be_switched_off(calls):
    program = with_trace("\n    trace(lambda: sized[(1,)](Tensor(8192), 7))")
    assert "run" in calls(program, FLAGTREE_NVIDIA_DISABLE=" Launch, full_tiles ")[-1]


def test_an_unknown_switch_is_named(calls):
    with pytest.raises(AssertionError, match="FLAGTREE_NVIDIA_DISABLE has 'tam': write all, or"):
        calls("", FLAGTREE_NVIDIA_DISABLE="tam")


def test_it_picks_the_kernel_that_triton_picks(calls):
    program = """
    import random

    @triton.jit(do_not_specialize=["b"], do_not_specialize_on_alignment=["c"])
    def kernel(a, b=2, c=2, D: tl.constexpr = 1):
        pass

    numbers = [1, 16, 17, 2**31, 2**63, True, 1.0, None, (1, 2), (2, 16)]
    tensors = [Tensor(8192), Tensor(8194), Tensor(8192, tl.int8)]
    launches = [{name: value} for name in "ab" for value in numbers + tensors]
    launches += [{"c": 1}, {"c": 16}, {"D": True}, {"D": 1.0}, {"D": 0.0}, {"num_warps": 2}]
    random.seed(0)
    for given in random.choices(launches, k=300):
        given = {"a": 2} | given
        report(kernel[(0,)](**given) is kernel.run(grid=(0,), warmup=True, **given))
    """
    assert calls(program, FLAGTREE_NVIDIA_DISABLE="pdl") == 300 * [True]


def test_later_hooks_and_changed_globals_are_noticed(calls):
    program = """
    SCALE = tl.constexpr(2)

    @triton.jit
    def kernel(pointer):
        tl.store(pointer, SCALE)

    launch = lambda: kernel[(0,)](Tensor(8192))
    launch(), launch()
    hook = lambda metadata: report("enter")
    triton.knobs.runtime.launch_enter_hook.add(hook)
    launch()
    triton.knobs.runtime.launch_enter_hook.remove(hook)
    kernel.add_pre_run_hook(lambda *_, **__: report("before"))
    launch()
    kernel.pre_run_hooks.clear()
    first = launch()
    kernel.device_caches[0][0].clear()
    report(launch() is first)
    SCALE = tl.constexpr(3)
    attempt(launch)
    """
    *seen, error = calls(program)
    assert seen == ["enter", "before", False]
    assert error.startswith("RuntimeError: Global variable SCALE has changed")


def test_errors_are_tritons(calls):
    program = with_trace("""
    tuned = triton.autotune(by_warps(1), [])(sized)
    sized[(0,)](Tensor(8192), 7), tuned[(0,)](Tensor(8192), 7)
    attempt(lambda: sized[(1,)](Tensor(8192)))
    attempt(lambda: sized[(1,)](Tensor(8192), 7, 128, 1))
    attempt(lambda: sized[(1,)](Tensor(8192), 7, size=7))
    attempt(lambda: sized[(1,)](Tensor(8192), 2**64))
    attempt(lambda: sized[(1,)](Tensor(8192), [7]))
    attempt(lambda: sized[lambda given: given["missing"]](Tensor(8192), 7))
    attempt(lambda: tuned[(1,)](Tensor(8192), 7, BLOCK=64))
    """)
    errors = calls(program)
    assert len(errors) == 7 and errors == calls(program, FLAGTREE_NVIDIA_DISABLE="launch")


def test_a_configurations_hook_runs_at_each_launch(calls):
    program = with_trace("""
    config = triton.Config({"BLOCK": 32}, pre_hook=lambda given: report(given["size"]))
    tuned = triton.autotune([config], [])(sized)
    for size in (7, 9, 11):
        tuned[(1,)](Tensor(8192), size)
    """)
    seen = calls(program, "8 4")
    assert seen[::2] == [7, 9, 11]
    assert seen[-1]["arguments"] == struct.pack("<Qi", 8192, 11).hex()


def test_autotuning_compiles_in_threads(calls):
    program = with_trace("""
    import threading
    cold = []
    def listen(cache_hit, **_):
        cold.extend([threading.current_thread() is threading.main_thread()] * (not cache_hit))
    triton.knobs.compilation.listener = listen

    @triton.jit
    def picky(pointer, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK != 64)
        tl.store(pointer + tl.arange(0, BLOCK), 12345)

    time = lambda run, **_: [run() or 1] * 3
    tuned = triton.autotune(by_warps(2, 1, 4), [], do_bench=time)(picky)
    tuned[(0,)](Tensor(8192))
    report([cold, tuned.best_config.num_warps])
    """)
    assert calls(program) == [[[False, False], 1]]


def test_what_a_subclass_prunes_never_runs(calls):
    program = with_trace("""
    class Choosy(triton.runtime.Autotuner):
        def prune_configs(self, keywords):
            return super().prune_configs(keywords)[:2]

    def time(run, **_):
        return [run() or 1] * 3

    seen = []
    triton.knobs.compilation.listener = lambda metadata, **_: seen.append(metadata["num_warps"])
    tuned = Choosy(sized, sized.arg_names, by_warps(1, 2, 8), [], None, None, do_bench=time)
    tuned[(0,)](Tensor(8192), 7)
    report(seen)
    """)
    assert calls(program) == [[1, 2]]


def test_borrowed_methods_and_grids_that_change_arguments(calls):
    program = with_trace("""
    class Wrapper(triton.runtime.KernelInterface):
        run = sized.run

    def grid(given):
        given["size"] += 2
        return (1,)

    for kernel in (sized, sized, Wrapper(), Wrapper()):
        kernel[grid](Tensor(8192), 7)
    """)
    launches = [each["arguments"] for each in calls(program, "8 4")]
    assert launches == 4 * [struct.pack("<Qi", 8192, 9).hex()]


@pytest.mark.skipif(triton_compat.release() < (3, 9), reason="new in Triton 3.9")
def test_variadic_kernels(calls):
    first, second = calls("""
    @triton.jit
    def kernel(pointer, *rest):
        tl.store(pointer, rest[0])

    for _ in range(2):
        kernel[(1,)](Tensor(8192), 7)
    """)
    assert first == second
