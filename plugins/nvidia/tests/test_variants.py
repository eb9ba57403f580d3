"""Which binary a launch gets, and the arguments that the launcher adds for it."""

import random
import struct

import pytest

from flagtree import triton_compat
from nvidia_programs import MATMUL

ROWS = """
@triton.jit{options}
def rows(pointer, width, unrelated):
    columns = tl.arange(0, 1024)
    pointers = pointer + tl.program_id(0) * width + columns
    tl.store(pointers, tl.load(pointers, columns < width) + unrelated, columns < width)

def launch(width, address=8192, unrelated=2):
    for _ in range(2):
        kernel = rows[(1,)](Tensor(address), width, unrelated)
    assumed = kernel.metadata.launch_plan.get("divisors", [])
    report({{"kernel": kernel.hash, "assumed": [each["assumed"] for each in assumed]}})
"""


def list_kernels(seen):
    return [each for each in seen if "kernel" in each]


def test_only_divisors_that_matter_make_variants(calls):
    program = "for given in [(1000,), (1004,), (1002,), (1001,), (984, 8192, 3)]: launch(*given)"
    kernels = list_kernels(calls(ROWS.format(options="") + program))
    assert [each["assumed"] for each in kernels] == [[8], [4], [2], [1], [8]]
    assert kernels[-1] == kernels[0]


def test_variants_are_bounded_and_never_assume_too_much(calls):
    launches = [(1000 + width, 8192 + shift) for shift in (8, 4, 2) for width in (0, 4, 2, 1)]
    program = f"for given in {launches}: launch(*given)"
    kernels = list_kernels(calls(ROWS.format(options="") + program))
    assert len({each["kernel"] for each in kernels}) <= 5
    for (width, address), kernel in zip(launches, kernels, strict=True):
        assert address % kernel["assumed"][0] == 0 and width % kernel["assumed"][1] == 0


def test_do_not_specialize_is_honoured(calls):
    program = ROWS.format(options="(do_not_specialize=['width'])") + "launch(1000), launch(1001)"
    first, second = list_kernels(calls(program))
    assert first == second and first["assumed"] == []


def test_operands_get_cached_tensor_maps(calls):
    seen = calls(MATMUL + "multiply(512), multiply(512)", FLAGTREE_NVIDIA_DISABLE="tma-stores")
    maps = [(each["address"], each["stride"], each["box"]) for each in seen[:2]]
    assert maps == [(8192, 1024, [64, 128]), (16384, 1024, [64, 64])]
    assert len(seen) == 6 and seen[3] is seen[5] is True


def test_a_refused_tensor_map_gives_plain_loads(calls):
    seen = calls(MATMUL + "multiply(512), multiply(512)", STRICT_STRIDES=1)
    refusal, first, _, second, uses_maps = seen
    assert refusal == "refused" and first == second and not uses_maps


@pytest.mark.parametrize(("version", "is_changed"), [(13010, True), (13020, False)])
def test_only_a_faulty_drivers_tensor_maps_are_changed(calls, version, is_changed):
    # Three pointers and six numbers come before the first map.
    sizes = "8 8 8 4 4 4 4 4 4 128"
    launch = calls(MATMUL + "multiply(512)", sizes, DRIVER_VERSION=version)[-2]
    assert launch["arguments"][-256:] == "ab" * 10 + ("8b" if is_changed else "ab") + "ab" * 117


def test_launches_that_break_a_condition_get_plain_loads(calls):
    program = """
multiply(512), multiply(0), multiply(512, stride=-512), multiply(512, stride=2**26)
multiply(512), multiply(512, disabled_passes=("tma",))
"""
    for disabled in ("", "schedule"):
        seen = calls(MATMUL + program, FLAGTREE_NVIDIA_DISABLE=disabled)
        # Only Triton's own schedule is told that the loop is not empty.
        takes_empty = not disabled and triton_compat.release() >= (3, 6)
        uses_maps = [each for each in seen if isinstance(each, bool)]
        assert uses_maps == [True, takes_empty, False, False, True, False]


def test_what_fits_stock_still_fits(calls):
    # Stock cannot pipeline these loads. With a buffer for each stage, they would not fit.
    program = "report(multiply(516, stride=516, num_stages=16).metadata.shared)"
    for disabled in ("", "schedule"):
        assert 64 << 10 < calls(MATMUL + program, FLAGTREE_NVIDIA_DISABLE=disabled)[-1] <= 232448


def test_the_multiplier_and_shift_divide(calls):
    rng = random.Random(0)
    divisors = [2, 3, 7, 641, 2**30, 2**30 + 1, 2**31 - 1]
    divisors += [rng.randrange(2, 2 ** rng.randrange(2, 32)) for _ in range(200)]
    program = f"""
    @triton.jit(do_not_specialize=["divisor"])
    def divide(pointer, divisor):
        pointers = pointer + tl.arange(0, 128)
        tl.store(pointers, tl.load(pointers) // divisor)

    for divisor in {[1, *divisors]}:
        divide[(1,)](Tensor(8192, tl.int32), divisor)
    for divisor in (3, 0, -3):
        report("div.s32" in divide[(1,)](Tensor(8192, tl.int32), divisor).asm["ptx"])
    """
    seen = calls(program, "8 4 4 4")
    assert seen[-5::2] == [False, True, True]
    for launch in seen[:-6]:
        _, divisor, multiplier, shift = struct.unpack("<Qiii", bytes.fromhex(launch["arguments"]))
        last = (2**31 - 1) // divisor * divisor
        for x in (0, last, last - 1, -last, 1 - last, 2**31 - 1, rng.randrange(-(2**31), 0)):
            quotient = (((x * multiplier >> 32) + x) >> shift) + (x < 0)
            assert quotient == abs(x) // divisor * (-1 if x < 0 else 1)


def test_negative_dividends_keep_accesses_narrow(calls):
    program = """
    @triton.jit
    def rotate(x, out, shift, period):
        lanes = tl.arange(0, 512)
        tl.store(out + lanes, tl.load(x + 64 + (lanes - shift) % period))

    for shift in (-12, 12, -12):
        kernel = rotate[(1,)](Tensor(8192, tl.float32), Tensor(16384, tl.float32), shift, 12)
        report("ld.global.v4" in kernel.asm["ptx"])
    """
    assert calls(program)[1::2] == [True, False, True]


def test_the_first_launch_decides_whether_a_loop_is_long(calls):
    program = """
@triton.jit
def add_up(x, out, first, n):
    total = tl.zeros((1024,), tl.float32)
    for start in range(first, n, 1024):
        total += tl.load(x + start + tl.arange(0, 1024))
    tl.store(out, tl.sum(total))

for sizes in [(2048, 65536), (65536, 2048)]:
    kernel = triton.jit(add_up.fn)
    binaries = [kernel[(1,)](Tensor(8192), Tensor(16384), 0, n).asm["ptx"] for n in sizes]
    report(["vote.sync" in each for each in binaries])
"""
    applies = triton_compat.release() >= (3, 6)
    seen = [each for each in calls(program) if isinstance(each, list)]
    assert seen == [[False, False], [applies, applies]]


def test_sizes_stay_out_of_the_key_of_a_kernel_without_loops(calls):
    program = ROWS.format(options="") + "launch(1008)\nrows = triton.jit(rows.fn)\nlaunch(16)"
    first, second = list_kernels(calls(program))
    assert first == second
