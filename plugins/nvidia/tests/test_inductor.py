"""Inductor's own autotuner compiles and launches a matmul, against the driver's test double."""

import json

import pytest

from flagtree import triton_compat
from nvidia_programs import MATMUL
from programs import run_source

PRELUDE = """
import json, pickle, torch, triton, triton.language as tl
from torch._inductor import config
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType
from flagtree_nvidia.driver import NvidiaDriver

driver = NvidiaDriver()
driver.get_current_device = lambda: 0
driver.get_device_capability = lambda device: (9, 0)
triton.runtime.driver.set_active(driver)
triton_helpers.set_driver_to_gpu = lambda: None

def precompile(kind="TEMPLATE", **inductor_meta):
    names = matmul_kernel.fn.arg_names
    constants = dict(zip(names[7:12:2] + names[12:], (1, 1, 1, 128, 128, 64), strict=True))
    signature = dict.fromkeys(names, "i32") | dict.fromkeys(names[:3], "*fp16")
    signature |= dict.fromkeys(constants, "constexpr")
    device = DeviceProperties("cuda", 0, 132, 90, major=9, warp_size=32)
    aligned = {(place,): [["tt.divisibility", 16]] for place in range(3)}
    meta = {"signature": signature, "constants": constants, "device": device, "configs": [aligned]}
    choice = triton.Config({}, num_warps=4, num_stages=3)
    tuner = triton_heuristics.CachingAutotuner(
        matmul_kernel.fn, meta, [choice], None, [], False, HeuristicType[kind],
        inductor_meta=inductor_meta,
    )
    return tuner, tuner._precompile_config(choice)
"""


@pytest.fixture
def inductor(libcuda, tmp_path):
    def inductor(program, **environment):
        output = run_source(
            tmp_path, PRELUDE, MATMUL, program, TRITON_LIBCUDA_PATH=libcuda, ARGUMENT_BYTES="",
            TRITON_CACHE_DIR=tmp_path, PYTHONWARNINGS="ignore", **environment,
        )  # fmt: skip
        return [json.loads(line) for line in output.splitlines()]

    return inductor


def test_a_template_from_a_worker_gets_tensor_maps_and_variants(inductor):
    seen = inductor("""
tuner, result = precompile()
tuner.prepare_for_pickle()
result = pickle.loads(pickle.dumps(result))
tuner.fn = result.kernel.src.fn
tuner.restore_after_unpickle(None)
assert type(result) is triton_heuristics.TritonCompileResult and tuner.fn.fn is None
kernel = result.kernel
for stride in 512, 513:
    sizes = 64, 64, 512, stride, 1, stride, 1, 64, 1, 128, 128, 64
    kernel[1, 1, 1](8192, 16384, 32768, *sizes, stream=0)
""")
    # Operands with an odd stride take a variant, in which only the result has a tensor map.
    results = [32768, 32768] * (triton_compat.release() >= (3, 6))
    assert [each["address"] for each in seen if "address" in each] == [8192, 16384, *results]
    assert sum("grid" in each for each in seen) == 2


def test_binaries_that_inductor_starts_take_stocks_arguments(inductor):
    seen = inductor("""
def describe(*kind, **meta):
    result = precompile(*kind, **meta)[1]
    is_static = type(result) is triton_heuristics.StaticTritonCompileResult
    print(json.dumps(is_static or result.kernel.metadata.argument_divisors is None))

describe()
describe("USER_AUTOTUNE")
describe("POINTWISE")
describe(store_cubin=True)
for name in "cpp_wrapper", "strict_static_cuda_launcher":
    with config.patch({name: True}):
        describe()
torch.__version__ = "3.0.0"
describe()
""")
    assert seen == [False, False, True, True, True, True, True]
