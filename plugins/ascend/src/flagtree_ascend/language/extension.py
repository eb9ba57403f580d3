"""`triton.language.extra.cann.extension`. docs/migrating.md says what becomes of each name."""

from __future__ import annotations

import enum
from typing import Any

import triton.language as tl
from triton.language.core import builtin

from flagtree_ascend.language import cores, indexing, keywords, libdevice, slices

extract_slice = builtin(slices.extract_slice)
insert_slice = builtin(slices.insert_slice)
get_element = builtin(slices.get_element)
flip = builtin(slices.flip)
sort = builtin(slices.sort)
cast = builtin(keywords.cast)

gather_out_to_ub = builtin(indexing.gather_out_to_ub)
scatter_ub_to_out = builtin(indexing.scatter_ub_to_out)
index_put = builtin(indexing.index_put)
index_select_simd = builtin(indexing.index_select_simd)

atan2, finitef, isfinited = libdevice.atan2, libdevice.finitef, libdevice.isfinited

parallel = tl.range
scope = cores.scope
multibuffer = builtin(cores.ignore)
sync_block_set = builtin(cores.sync_block_set)
sync_block_wait = builtin(cores.sync_block_wait)
debug_barrier = builtin(cores.debug_barrier)


def _compile_hint(ptr: Any, hint_name: Any, hint_val: Any = None, _semantic: Any = None) -> None:
    name = tl.constexpr(hint_name).value
    if name == "bitwise_mask" or (name == "overflow_mode" and hint_val == "saturate"):
        raise ValueError(f"compile_hint({name!r}) is not supported: it would change a result")


compile_hint = builtin(_compile_hint)

_BY_COMPILER = "the compiler divides a program between the vector cores"
sub_vec_id = cores.refuse("sub_vec_id", _BY_COMPILER)
sub_vec_num = cores.refuse("sub_vec_num", _BY_COMPILER)
sync_block_all = cores.refuse("sync_block_all", "not all programs of a grid run at the same time")
_BUFFERS = "the compiler places tiles in on-chip memory, so there are no buffers"
copy = cores.refuse("copy", _BUFFERS)
copy_from_ub_to_l1 = cores.refuse("copy_from_ub_to_l1", _BUFFERS)
fixpipe = cores.refuse("fixpipe", _BUFFERS)
_CUSTOM = "a kernel cannot call code of the vendor's compiler"
custom = cores.refuse("custom", _CUSTOM)
custom_semantic = cores.refuse("custom_semantic", _CUSTOM)


def register_custom_op(definition: type) -> type:
    """A library may define what it only calls on other chips."""
    return definition


# Arguments of the functions above, which ignore them.
# A kernel may use a global variable that belongs to a module of `triton.language`.
_HERE = "triton.language.extra.cann.extension"
CORE = enum.Enum("CORE", "VECTOR CUBE CUBE_OR_VECTOR CUBE_AND_VECTOR", module=_HERE)
MODE = enum.Enum("MODE", "SIMD SIMT MIX", module=_HERE)
PIPE = enum.Enum(
    "PIPE", "PIPE_S PIPE_V PIPE_M PIPE_MTE1 PIPE_MTE2 PIPE_MTE3 PIPE_ALL PIPE_FIX", module=_HERE
)
SYNC_IN_VF = enum.Enum(
    "SYNC_IN_VF",
    "VV_ALL VST_VLD VLD_VST VST_VST VS_ALL VST_LD VLD_ST VST_ST SV_ALL ST_VLD LD_VST ST_VST",
    module=_HERE,
)
