"""What the launcher hands to the driver."""

import itertools
import struct


def test_every_kind_of_argument(calls):
    program = """
    @triton.jit
    def kernel(a, b, c, d, e: tl.float16, f: tl.float64, nothing, one, nested, SIZE: tl.constexpr):
        pass

    nested = (2.5, (1, 2**40))
    kernel[(2, 3)](Tensor(8192), -5, 2**63 + 1, True, 1.5, 0.1, None, 1, nested, 4, num_warps=8)
    """
    expected = struct.pack("<QiQ?edfqQQ", 8192, -5, 2**63 + 1, True, 1.5, 0.1, 2.5, 2**40, 0, 0)
    assert calls(program, "8 4 8 1 2 8 4 8 8 8") == [
        {
            "device": 0, "grid": [2, 3, 1], "threads": 256, "stream": 0, "dependent": 1,
            "arguments": expected.hex(),
        }
    ]  # fmt: skip


def test_launch_attributes_and_streams(calls):
    plain, special, streamed = calls(
        """
    kernel = fill[(3,)](Tensor(8192), 2.0, multibuffer=False, waves_per_eu=2)
    fill[(3,)](Tensor(8192), 2.0, num_ctas=2, launch_cooperative_grid=True, launch_pdl=True)
    kernel[(1, 1, 1)](Tensor(8192), 2.0, stream=77)
    """,
        FLAGTREE_NVIDIA_DISABLE="pdl",
    )
    assert "dependent" not in plain
    assert special == plain | {"grid": [6, 1, 1], "cluster": 2, "cooperative": 1, "dependent": 1}
    assert streamed["stream"] == 77


def test_a_programs_own_dependent_launch_never_follows_an_early_release(calls):
    launches = calls("""
    fill[(1,)](Tensor(8192), 2.0)
    for _ in range(2):
        fill[(1,)](Tensor(8192), 2.0, launch_pdl=True)
    fill[(2000,)](Tensor(8192), 2.0)
    fill[(600,)](Tensor(8192), 2.0, num_ctas=2)
    driver.set_current_device(1)
    fill[(1,)](Tensor(8192), 2.0)
    """)
    # With over 1,024 thread blocks a kernel does not wait, and the second device is too old.
    assert ["dependent" in launch for launch in launches] == [True, False, True, *[False] * 3]


ON_STREAMS = """
import threading
ours = fill.warmup(Tensor(8192), 2.0, grid=(1,))
theirs = fill.warmup(Tensor(8192), 2.0, grid=(1,), launch_pdl=True)

def launch(kernel, stream, depth=1):
    attempt(lambda: kernel[(1, 1, depth)](Tensor(8192), 2.0, stream=stream))

def launch_in_a_thread(*given):
    thread = threading.Thread(target=launch, args=given)
    thread.start(), thread.join()
"""
#: Launches, and whether the last may be a dependent one.
HAZARDS = {
    "launch_in_a_thread(ours, 10), launch(theirs, 10)": False,
    "launch(ours, 11), launch(theirs, 12), launch(theirs, 11)": False,
    "launch(ours, 13), launch(theirs, 14)": True,
    "launch(ours, 15), launch(theirs, 15, depth=13), launch(theirs, 15)": False,
    # Both 0 and 1 are the default stream, and 2 is each thread's own.
    "launch(ours, 1), launch(theirs, 0)": False,
    "launch(ours, 2), launch_in_a_thread(theirs, 2), launch(theirs, 2)": False,
    # These streams are being captured.
    "launch(ours, 1000)": False,
    "launch(ours, 2000), launch(theirs, 2001)": False,
    "launch(ours, 3000), launch(theirs, 3000), launch(theirs, 3000)": True,
    "launch(theirs, 4000)": True,
}


def test_dependent_launches_go_by_the_stream(calls):
    seen = calls(ON_STREAMS + "".join(f"{case}, report(None)\n" for case in HAZARDS))
    last = [launch for launch, after in itertools.pairwise(seen) if after is None]
    assert dict(zip(HAZARDS, ("dependent" in each for each in last), strict=True)) == HAZARDS


def test_each_device_has_its_own_kernel_and_core_count(calls):
    program = """
    for device in (0, 1, 0):
        driver.set_current_device(device)
        kernel = fill[(1,)](Tensor(8192), 2.0)
        report([kernel.metadata.target.arch, driver.get_core_count()])
    """
    seen = calls(program)
    assert [launch["device"] for launch in seen[::2]] == [0, 1, 0]
    # The second device reports no count, so the table answers.
    assert seen[1::2] == [[90, 77], [80, 114], [90, 77]]


def test_hooks_surround_the_launch(calls):
    program = """
    triton.knobs.runtime.launch_enter_hook.add(lambda metadata: report(metadata.get()["name"]))
    triton.knobs.runtime.launch_exit_hook.add(lambda metadata: report("exit"))
    fill[(1,)](Tensor(8192), 2.0)
    """
    enter, launch, leave = calls(program)
    assert (enter, launch["grid"], leave) == ("fill", [1, 1, 1], "exit")


def test_errors_leave_the_process_usable(calls):
    *errors, launch = calls("""
    fill[(0,)](Tensor(8192), 2.0)
    attempt(lambda: fill[(1,)](Tensor(16), 2.0))
    attempt(lambda: fill[(1, 65536)](Tensor(8192), 2.0))
    attempt(lambda: fill[(1, 1, 13)](Tensor(8192), 2.0))
    attempt(lambda: fill[(1,)](Tensor(8192), 2.0, num_wraps=4))
    fill[(5,)](Tensor(8192), 2.0)
    """)
    assert errors[0].startswith("ValueError: Pointer argument 'pointer' cannot be accessed")
    assert errors[1] == "ValueError: grid[1] must be between 0 and 65535, not 65536"
    assert errors[2] == "RuntimeError: Triton Error [CUDA]: planted error"
    assert errors[3].startswith("KeyError") and "num_wraps" in errors[3]
    assert launch["grid"] == [5, 1, 1]


def test_host_descriptors_become_tensor_maps(calls):
    program = """
    descriptor = object.__new__(TensorDescriptor)
    descriptor.base, descriptor.block_shape = Tensor(8192), [16, 32]
    descriptor.shape, descriptor.strides = [100, 60], [64, 1]
    copy[(1,)](descriptor, Tensor(12288))
    """
    encoded, launch = calls(program, "128 4 4 8 8 8")
    assert encoded == {
        "half": 1,
        "address": 8192,
        "sizes": [60, 100],
        "stride": 128,
        "box": [32, 16],
    }
    assert launch["arguments"] == "ab" * 128 + struct.pack("<iiqqQ", 100, 60, 64, 1, 12288).hex()


def test_im2col_maps_list_the_innermost_dimension_first(calls):
    program = """
    from flagtree_nvidia._native import Tensor
    tensor = Tensor(8192, 6, 2, [2, 5, 6, 32], [960, 192, 32, 1], 0, False)
    tensor.encode_im2col(64, 32, [-1, -2], [3, 4], [1, 2, 3, 1])
    """
    assert calls(program) == [
        {"lower": [-2, -1], "upper": [4, 3], "channels": 32, "pixels": 64, "steps": [1, 3, 2, 1]}
    ]


def test_scratch_comes_from_the_programs_allocator(calls):
    program = """
    @triton.jit
    def kernel(pointer):
        descriptor = tl.make_tensor_descriptor(pointer, [64, 64], [64, 1], [16, 16])
        descriptor.store([0, 0], descriptor.load([16, 0]))

    triton.set_allocator(lambda size, alignment, stream: report([size, alignment]) or Tensor(65536))
    kernel[(3, 2)](Tensor(8192))
    """
    requested, launch = calls(program, "8 8 8")
    assert requested == [6 * 128, 128]
    assert launch["arguments"] == struct.pack("<QQQ", 8192, 65536, 0).hex()
