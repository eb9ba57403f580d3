// Repairs offsets that overflow 32 bits. This works on TTIR, so it serves
// plugins with and without tile IR.

#ifndef FLAGTREE_OFFSETS_PASSES_TD
#define FLAGTREE_OFFSETS_PASSES_TD

include "mlir/Pass/PassBase.td"

def WidenOffsets : Pass<"flagtree-widen-offsets", "::mlir::ModuleOp"> {
  let summary = "Compute the offsets into large tensors in 64 bits, or say when that is needed";
  let description = [{
    For a launch with a large tensor, core marks that pointer and all integer
    arguments with `tt.flagtree_argument`. Other kernels are left alone.

    An offset's arithmetic is its additions, multiplications, minima and maxima,
    also through control flow, and those of the sizes that its mask compares it
    with. It ends at a remainder or a bitwise operation, so a hash still wraps.
    The fact `offset_checks` lists its 32-bit operations, and `offset_formulas`
    tells core how to bound them for a launch. If one may overflow, core
    compiles again with `tt.flagtree_widen` on the pointers.

    Before:

        %start = arith.muli %row, %stride : i32
        %p = tt.addptr %x, %start : !tt.ptr<f16>, i32

    After:

        %wide_row = arith.extsi %row : i32 to i64
        %wide_stride = arith.extsi %stride : i32 to i64
        %start = arith.muli %wide_row, %wide_stride : i64
        %p = tt.addptr %x, %start : !tt.ptr<f16>, i64
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

#endif // FLAGTREE_OFFSETS_PASSES_TD
