"""What stock Triton supports, on a real GPU."""

import ctypes

import pytest
import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait
from triton.tools.tensor_descriptor import TensorDescriptor

import flagtree
from programs import needs_gpu, run, run_source

pytestmark = needs_gpu
needs_hopper = pytest.mark.skipif(
    torch.cuda.is_available() and torch.cuda.get_device_capability() < (9, 0), reason="needs sm90"
)
SIZE = 100_003


@pytest.fixture(autouse=True)
def on_nvidia():
    with flagtree.use("nvidia"):
        yield


@triton.jit
def add_one(x_ptr, out_ptr, size, CHAINED: tl.constexpr):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    if CHAINED:
        gdc_wait()
    x = tl.load(x_ptr + offsets, offsets < size)
    if CHAINED:
        gdc_launch_dependents()
    tl.store(out_ptr + offsets, x + 1, offsets < size)


def launch_add(x, chained=False, **options):
    out = torch.full_like(x, torch.nan, device="cuda")
    add_one[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), chained, **options)
    return out


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("size", [2, 1023, 1025, SIZE])
def test_ragged_edges_are_not_overwritten(dtype, size):
    x = torch.randn(size + 2048, device="cuda", dtype=dtype)
    out = torch.full_like(x, torch.nan)
    kernel = add_one[(triton.cdiv(size, 1024) + 1,)](x, out, size, False)
    assert "scf.if" in kernel.asm["ttir"]
    assert torch.equal(out[:size], x[:size] + 1) and out[size:].isnan().all()


def test_streams():
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.zeros(SIZE, device="cuda")
        launch_add(x)
        torch.cuda._sleep(200_000_000)
        out = launch_add(x.normal_())
    stream.synchronize()
    assert torch.equal(out, x + 1)


def test_cuda_graphs():
    x = torch.randn(SIZE, device="cuda")
    launch_add(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = launch_add(x)
    x.normal_()
    graph.replay()
    assert torch.equal(out, x + 1)


def test_a_captured_graph_has_only_plain_edges():
    x = torch.randn(4096, device="cuda")
    launch_add(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(keep_graph=True)):
        launch_add(launch_add(x))
    handle, count = ctypes.c_void_p(graph.raw_cuda_graph()), ctypes.c_size_t(16)
    starts, ends = (ctypes.c_void_p * 16)(), (ctypes.c_void_p * 16)()
    # This form of the query refuses a graph with any other edge.
    query = ctypes.CDLL("libcuda.so.1").cuGraphGetEdges
    assert query(handle, starts, ends, ctypes.byref(count)) == 0 and count.value > 0


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is only one GPU")
def test_several_devices():
    for device in (0, 1, 0):
        with torch.cuda.device(device):
            x = torch.randn(SIZE, device="cuda")
            assert torch.equal(launch_add(x), x + 1)


def test_pinned_and_ordinary_host_memory():
    x = torch.randn(SIZE)
    assert torch.equal(launch_add(x.pin_memory()).cpu(), x + 1)
    with pytest.raises(ValueError, match="'x_ptr' cannot be accessed"):
        launch_add(x)


@needs_hopper
@pytest.mark.parametrize(
    "options",
    [{"num_ctas": 2}, {"launch_cooperative_grid": True}, {"launch_pdl": True, "chained": True}],
    ids=["cluster", "cooperative", "dependent"],
)
def test_launch_modes(options):
    x = torch.randn(SIZE, device="cuda")
    assert torch.equal(launch_add(launch_add(x, **options), **options), x + 1 + 1)


def test_a_cooperative_grid_must_fit_the_device():
    with pytest.raises(RuntimeError, match="too many blocks"):
        launch_add(torch.zeros(1 << 26, device="cuda"), launch_cooperative_grid=True)


@triton.jit
def multiply(a, b, c, DEPTH: tl.constexpr):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    total = tl.zeros((128, 128), tl.float32)
    for k in range(0, DEPTH, 64):
        total = tl.dot(a.load([row, k]), b.load([k, column]), total)
    c.store([row, column], total.to(c.dtype))


@triton.jit
def multiply_pointers(pointers, m, n, DEPTH: tl.constexpr):
    a = tl.make_tensor_descriptor(pointers[0], [m, DEPTH], [DEPTH, 1], [128, 64])
    b = tl.make_tensor_descriptor(pointers[1], [DEPTH, n], [n, 1], [64, 128])
    multiply(a, b, tl.make_tensor_descriptor(pointers[2], [m, n], [n, 1], [128, 128]), DEPTH)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("made_on", ["host", "device"])
def test_descriptors_tuples_and_scratch(made_on, dtype, caplog):
    a, b = (torch.randn(shape, device="cuda", dtype=dtype) for shape in ((200, 320), (320, 136)))
    c = a.new_full((200, 136), torch.nan)
    if made_on == "host":
        blocks = (a, [128, 64]), (b, [64, 128]), (c, [128, 128])
        kernel = multiply[(2, 2)](*(TensorDescriptor.from_tensor(*pair) for pair in blocks), 320)
    else:
        triton.set_allocator(lambda size, *_: torch.empty(size, device="cuda", dtype=torch.int8))
        kernel = multiply_pointers[(2, 2)]((a, b, c), 200, 136, 320)
    assert kernel.metadata.shared > 48 << 10 and not caplog.records
    torch.testing.assert_close(c, (a.double() @ b.double()).to(dtype), rtol=1e-2, atol=1e-2)


@gluon.jit
def gluon_double(x_ptr, size):
    offsets = gl.arange(0, 1024, layout=gl.BlockedLayout([8], [32], [4], [0]))
    gl.store(x_ptr + offsets, 2 * gl.load(x_ptr + offsets, offsets < size), offsets < size)


def test_gluon():
    x = torch.randn(1000, device="cuda")
    expected = 2 * x
    gluon_double[(1,)](x, 1000)
    assert torch.equal(x, expected)


def test_torch_compile():
    model = torch.nn.Sequential(
        torch.nn.Linear(99, 333), torch.nn.GELU(), torch.nn.LayerNorm(333)
    ).cuda()
    x = torch.randn(77, 99, device="cuda", requires_grad=True)
    results = []
    for variant in (model, torch.compile(model, fullgraph=True)):
        y = variant(x).sin()
        results.append((y, *torch.autograd.grad(y.sum(), [x, *model.parameters()])))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)

    x = torch.randn(SIZE, device="cuda")
    torch.testing.assert_close(
        torch.compile(lambda x: launch_add(x) * x, fullgraph=True)(x), (x + 1) * x
    )


TEMPLATE = """
import torch

def layer(x, weight):
    return torch.relu(x @ weight.T)

options = {"max_autotune_gemm": True, "max_autotune_gemm_backends": "TRITON"}
options["test_configs.max_mm_configs"] = 2
compiled = torch.compile(layer, options=options, dynamic=True)
for rows, depth in (512, 1024), (301, 1000), (77, 1001):
    x, weight = (torch.randn(n, depth, device="cuda").half() for n in (rows, 768))
    expected = layer(x.float(), weight.float())
    torch.testing.assert_close(compiled(x, weight).float(), expected, atol=0.1, rtol=1e-2)
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_templates_of_torch_compile(tmp_path, workers):
    folders = {"TORCHINDUCTOR_CACHE_DIR": tmp_path, "TRITON_CACHE_DIR": tmp_path / "kernels"}
    # The second process finds what the first has cached.
    for _ in range(2):
        run_source(tmp_path, TEMPLATE, TORCHINDUCTOR_COMPILE_THREADS=workers, **folders)
    is_hopper = torch.cuda.get_device_capability() == (9, 0)
    assert any(tmp_path.glob("kernels/*/launched-*.cubin")) == is_hopper


def test_device_and_utilities():
    device, properties = flagtree.device(), torch.cuda.get_device_properties()
    assert (device.name, device.core_count) == (properties.name, properties.multi_processor_count)
    device.synchronize()
    utils = triton.runtime.driver.active.utils
    assert (
        utils.get_device_properties(0)["max_shared_mem"] == properties.shared_memory_per_block_optin
    )
    # The driver refuses this once a kernel that can print has run.
    run("-c", "import triton; triton.runtime.driver.active.utils.set_printf_fifo_size(4 << 20)")


@needs_hopper
def test_cluster_occupancy():
    x = torch.randn(SIZE, device="cuda")
    function = add_one[(1,)](x, x, SIZE, False).function
    assert triton.runtime.driver.active.utils.cuOccupancyMaxActiveClusters(function, 1024, 2) > 0


SCALE_ROWS = """
import torch, triton, triton.language as tl

@triton.jit
def scale_rows(x_ptr, stride, WIDTH: tl.constexpr):
    pointers = x_ptr + tl.program_id(0) * stride + tl.arange(0, WIDTH)
    x = tl.load(pointers)
    tl.store(pointers, x - tl.max(x))

x = torch.randint(-60, 60, (2**19 + 2**14, 4096), dtype=torch.int8, device="cuda")
expected = x - x.amax(1, keepdim=True)
scale_rows[(len(x),)](x, x.stride(0), x.shape[1])
assert torch.equal(x, expected)
"""


def test_rows_past_2_to_the_31_elements(tmp_path):
    assert "64-bit offsets" in run_source(tmp_path, SCALE_ROWS)
    # Stock's offsets wrap: it faults, or if other tensors lie there, it changes those.
    said = run_source(tmp_path, SCALE_ROWS, status=1, FLAGTREE_BACKEND="off")
    assert "illegal memory access" in said or "AssertionError" in said
