"""Executes what Huawei's compiler makes of a kernel at its HFusion level, on the host.

After that level, only Huawei's converters, upstream MLIR and clang are involved. The converters
ignore the rounding mode of a cast, so functions that round cannot be checked this way.
"""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import numpy as np

from flagtree_ascend import toolchain

LLVM = Path(os.environ.get("LLVM_SYSPATH") or "/usr/lib/llvm-22") / "bin"

_TO_HFUSION = [
    "--canonicalize-module", "--hacc-append-device-spec=target=Ascend910B2",
    "--lower-hfusion-pipeline=enable-triton-kernel-compile=true",
]  # fmt: skip
_TO_LOOPS = [
    "--execution-engine-convert-hfusion-to-upstream",
    "--one-shot-bufferize=allow-return-allocs-from-loops allow-unknown-ops",
    "--convert-linalg-to-loops",
]
_TO_LLVM = [
    "--allow-unregistered-dialect", "--expand-strided-metadata", "--lower-affine",
    "--convert-scf-to-cf", "--convert-math-to-llvm", "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]  # fmt: skip


def _pipe(text, *command):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def _adapt(hfusion):
    """One thread needs no barrier, and is the first vector core.

    The converters get a bitwise `not` wrong, so it is spelled as `xor`.
    """
    hfusion = hfusion.replace("hivm.hir.get_sub_block_idx -> i64", "arith.constant 0 : i64")
    hfusion = re.sub(r".*hfusion\.barrier.*\n", "", hfusion)
    ones = "".join(f"%ones_i{bits} = arith.constant -1 : i{bits}\n" for bits in (1, 8, 16, 32, 64))
    hfusion = re.sub(r"(func\.func .*\n)", rf"\1{ones}", hfusion)
    return re.sub(
        r"unary \{fun = #hfusion.unary_fn<vnot>\} ins\((\S+) : (tensor<\w+x(i\d+)>)\)",
        r"binary {fun = #hfusion.binary_fn<vxor>} ins(\1, %ones_\3 : \2, \3)",
        hfusion,
    )


def build(kernel, folder):
    """Returns `run(grid, *arguments)`, which takes the arguments that are not constants."""
    opt = Path(toolchain.find().compiler).with_name("bishengir-opt")
    loops = _pipe(_adapt(_pipe(kernel.asm["npuir"], opt, *_TO_HFUSION)), opt, *_TO_LOOPS)
    loops = re.sub(r"^module attributes .* \{$", "module {", loops, flags=re.MULTILINE)
    loops = re.sub(r" \{hacc.arg_type = [^}]*\}", "", loops)
    loops = re.sub(r"\) attributes \{Sync.* \{\n", ") {\n", loops)
    dialect = _pipe(loops, LLVM / "mlir-opt", *_TO_LLVM)
    library = folder / f"{kernel.hash}.so"
    llvm_ir = _pipe(dialect, LLVM / "mlir-translate", "--mlir-to-llvmir")
    runner = [
        f"-L{LLVM.parent / 'lib'}",
        f"-Wl,-rpath,{LLVM.parent / 'lib'}",
        "-lmlir_c_runner_utils",
    ]
    _pipe(
        llvm_ir,
        LLVM / "clang",
        "-O1",
        "-shared",
        "-fPIC",
        "-xir",
        "-",
        "-lm",
        *runner,
        "-o",
        library,
    )
    function = getattr(ctypes.CDLL(str(library)), kernel.name)

    def describe(address):
        return [ctypes.c_int64(number) for number in (address, address, 0, 1 << 40, 1)]

    def convert(argument):
        if hasattr(argument, "data_ptr"):
            return describe(argument.data_ptr())
        return [(ctypes.c_float if isinstance(argument, float) else ctypes.c_int64)(argument)]

    def run(grid, *arguments):
        lock, spill = np.zeros(512, np.uint8), np.full(kernel.metadata.spill_bytes, 0xFF, np.uint8)
        own = [part for argument in arguments for part in convert(argument)]
        leading = [ctypes.c_int64(0), *describe(lock.ctypes.data), *describe(0)]
        grid = (*grid, 1, 1)[:3]
        function(*leading, *own, *describe(spill.ctypes.data), 1, *grid, 1, 1, 1, 0, 0, 0)

    return run
