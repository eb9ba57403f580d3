"""What released plugins and programs rely on, wherever core now keeps it."""

import pickle
from types import SimpleNamespace

import pytest

import flagtree
from flagtree import compiler, triton_compat

#: What `flagtree.triton_compat` offered in interface 1.1.
TRITON_COMPAT = """
EXTRA NEWEST_RELEASE OLDEST_RELEASE REQUIREMENT active_driver allocate_profile_scratch
allocate_scratch binary_stage cluster_shape descriptor_flags fetch_from_cache fp_fusion
inspect_stages install is_installed is_supported kernel_name libcuda_folder libdevice parse_ttir
placeholder publish_libdevice release requested_backend simplify_ttir spells_descriptors_as_tensors
stock_backends stock_cuda stock_options swap_active_driver tensor_map_shape version wrap
"""


def test_triton_compat_keeps_its_names():
    assert [name for name in TRITON_COMPAT.split() if not hasattr(triton_compat, name)] == []
    assert not hasattr(triton_compat, "stock_cdua")


def test_the_deprecated_helpers_work():
    stock_compiler, stock_driver = triton_compat.stock_cuda()
    assert stock_compiler.CUDABackend and stock_driver.CudaDriver
    assert triton_compat.libcuda_folder() == stock_driver.knobs.nvidia.libcuda_path
    assert triton_compat.cluster_shape(SimpleNamespace(num_ctas=1)) == (1, 1, 1)
    assert triton_compat.tensor_map_shape([4, 8], {"fp4_padded": False}) == [4, 8]


@pytest.mark.parametrize("name", ["BackendError", "CompileError", "LaunchError"])
def test_exceptions_are_named_as_members_of_the_package(name):
    assert f"cflagtree\n{name}\n".encode() in pickle.dumps(getattr(flagtree, name), protocol=0)


def test_another_chips_options_are_dropped_and_a_misspelt_one_is_left_to_triton():
    given = dict.fromkeys(["multibuffer", "multibufer", "unit_flag", "waves_per_eu", ""])
    compiler.drop_foreign_options(given, own=["unit_flag"])
    assert list(given) == ["multibufer", "unit_flag", ""]
