// The lowering from TTIR to tile IR. `flagtree-lower-to-tile-ir` runs these
// passes in this order, with MLIR's own between them.

#ifndef FLAGTREE_LOWERING_PASSES_TD
#define FLAGTREE_LOWERING_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertFunctions : Pass<"flagtree-convert-functions", "::mlir::ModuleOp"> {
  let summary = "Turn Triton's functions into ones that MLIR can inline";
  let description = [{
    Also drops assumptions and dependent-launch markers. For a plugin that does not
    know `tile.barrier`, a barrier becomes a volatile load whose mask is false, which
    orders memory alike.
  }];
  let options = [Option<"keepBarriers", "keep-barriers", "bool", "false",
                        "Turn barriers into `tile.barrier`">];
  let dependentDialects = ["::flagtree::tile::TileDialect", "::mlir::arith::ArithDialect",
                           "::mlir::func::FuncDialect"];
}

def ExpandScaledDots : Pass<"flagtree-expand-scaled-dots"> {
  let summary = "Decode and scale the operands of `tt.dot_scaled`";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ScalarizeAdvance : Pass<"flagtree-scalarize-advance"> {
  let summary = "Carry a scalar where a loop moves a whole tile by one amount";
  let description = [{
    After `pointers += step`, the tile is its initial value plus the sum of
    the steps. Written that way, the access analysis sees through the loop.
    Consecutive advances, as in an unrolled loop, become one too.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def StructureAccesses : Pass<"flagtree-structure-accesses"> {
  let summary = "Turn loads and stores into strided windows";
  let description = [{
    Where the access analysis needs a run-time guard, the original access
    stays as the window's fallback. The lines of `unstructured_accesses` and of
    `narrow_offsets` are recorded as facts.
  }];
  let dependentDialects = ["::flagtree::tile::TileDialect",
                           "::mlir::arith::ArithDialect"];
}

def ConvertToTiles : Pass<"flagtree-convert-to-tiles", "::mlir::func::FuncOp"> {
  let summary = "Replace every remaining `tt` operation, or refuse it";
  let dependentDialects = [
    "::flagtree::tile::TileDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

// A plugin runs this one itself, once no pass has to read addresses any more.
def DefineArithmetic : Pass<"flagtree-define-arithmetic"> {
  let summary = "Give a result to arithmetic that would trap or be poison";
  let description = [{
    Kernels divide by the zeros in their masked-off lanes, which a GPU allows.
    Long shifts and conversions out of range get a GPU's results too.
  }];
  let options = [Option<"fuseMultiplyAdd", "fuse-multiply-add", "bool", "false",
                        "Allow a multiplication and an addition to round once">];
}

#endif // FLAGTREE_LOWERING_PASSES_TD
