// From tile IR to the input of bishengir-compile, in the order in which they run.

#ifndef FLAGTREE_ASCEND_PASSES_TD
#define FLAGTREE_ASCEND_PASSES_TD

include "mlir/Pass/PassBase.td"

def LegalizeTypes : Pass<"flagtree-ascend-legalize-types", "::mlir::func::FuncOp"> {
  let summary = "Refuse f64, hold 8-bit floats as integers, and type dots for the cube unit";
  let dependentDialects = ["::mlir::math::MathDialect"];
}

def ReportToHost : Pass<"flagtree-ascend-report-to-host", "::mlir::func::FuncOp"> {
  let summary = "Turn prints and failed assertions into records in a buffer";
  let description = [{
    The buffer is a new last argument. Its first word names an assertion that
    failed, after which no program touches memory. Its second counts the bytes
    of printed records, which start at byte 16.
  }];
  let options = [Option<"capacity", "capacity", "int64_t", "1024",
                        "The bytes that printed records may take">];
  let dependentDialects = ["::flagtree::tile::TileDialect", "::mlir::tensor::TensorDialect"];
}

def SimplifyTiles : Pass<"flagtree-ascend-simplify-tiles", "::mlir::func::FuncOp"> {
  let summary = "Leave only the forms that `flagtree-ascend-fit-to-chip` takes";
  let description = [{
    A dot adds to zero, or to the only result of a loop without effects.
    A gather pads every lane alike. A histogram is a sum of comparisons.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def FitToChip : Pass<"flagtree-ascend-fit-to-chip", "::mlir::ModuleOp"> {
  let summary = "Split tiles until they fit on the chip, and make accesses copies";
  let description = [{
    Each block runs its share of the programs in a loop. The arguments are the
    lock, the vendor's workspace, the kernel's own, the spill area, whether
    arguments may alias, the grid, and the six that the vendor asks for.
  }];
  let options = [
    Option<"elements", "elements", "int64_t", "8192",
           "The most elements of a tile in the unified buffer">,
    Option<"operandBytes", "operand-bytes", "int64_t", "98304",
           "What the operands of a matrix product may take">,
    Option<"productBytes", "product-bytes", "int64_t", "131072",
           "What a matrix product may take">
  ];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def ExpandMath : Pass<"flagtree-ascend-expand-math", "::mlir::func::FuncOp"> {
  let summary = "Compute float functions on vectors, from those that the vendor has";
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def LegalizeIntegers : Pass<"flagtree-ascend-legalize-integers", "::mlir::func::FuncOp"> {
  let summary = "Avoid the integer operations that the vendor's compiler gets wrong";
  let description = [{
    On tensors, it divides through `f32`, takes unsigned numbers for signed
    ones, and drops a truncation that is followed by an extension. It compares
    64-bit tiles element by element, so an extended one is compared in 32 bits.
  }];
}

def Tidy : Pass<"flagtree-ascend-tidy", "::mlir::func::FuncOp"> {
  let summary = "Fold arithmetic, and fill each constant tensor where it is used";
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def Simulate : Pass<"flagtree-ascend-simulate", "::mlir::func::FuncOp"> {
  let summary = "Translate the input of bishengir-compile to tile IR, for a host";
  let description = [{
    What a kernel leaves undefined in an on-chip buffer is poisoned. Tensors
    that the scalar unit writes are placed in the vendor's workspace.
  }];
  let dependentDialects = ["::flagtree::tile::TileDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

#endif // FLAGTREE_ASCEND_PASSES_TD
