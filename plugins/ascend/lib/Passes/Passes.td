// From tile IR to the input of bishengir-compile, in the order in which they run.

#ifndef FLAGTREE_ASCEND_PASSES_TD
#define FLAGTREE_ASCEND_PASSES_TD

include "mlir/Pass/PassBase.td"

def LegalizeTypes : Pass<"flagtree-ascend-legalize-types", "::mlir::func::FuncOp"> {
  let summary = "Refuse f64, and type dots for the cube unit";
  let description = [{
    ```mlir
    linalg.matmul ins(f8E4M3FN, f16) outs(f16)
    ```
    becomes
    ```mlir
    linalg.matmul ins(f16, f16) outs(f32)
    ```
  }];
  let dependentDialects = ["::mlir::math::MathDialect"];
}

def PlanTiles : Pass<"flagtree-ascend-plan-tiles", "::mlir::func::FuncOp"> {
  let summary = "As `flagtree-plan-sub-tiles`, with the operands of dots in global memory";
  let description = [{
    ```mlir
    %a = tile.load
    ```
    becomes
    ```mlir
    %a = tile.load {tile.recomputed}
    ```
  }];
  let options = [Option<"elements", "elements", "int64_t", "8192",
                        "The most elements of a tile in the unified buffer">];
}

def EmitLinalg : Pass<"flagtree-ascend-emit-linalg", "::mlir::ModuleOp"> {
  let summary = "Split tiles until they fit on the chip, and make accesses copies";
  let description = [{
    ```mlir
    %x = tile.load %base : tensor<65536xf32>
    ```
    becomes
    ```mlir
    scf.for %i { memref.copy %part, %on_chip : memref<8192xf32> }
    ```
    Each block runs its share of the programs in a loop. `Arguments.h` lists the
    arguments that are added.
  }];
  let options = [
    Option<"elements", "elements", "int64_t", "8192",
           "The most elements of a tile in the unified buffer">,
    Option<"operandBytes", "operand-bytes", "int64_t", "98304",
           "What the operands of a dot may take">,
    Option<"productBytes", "product-bytes", "int64_t", "131072",
           "What its result may take">,
    Option<"branchesOnDots", "branches-on-dots", "bool", "true",
           "Let a dot whose operands are in place skip waiting for a vector core">,
    Option<"dividesTiles", "divides-tiles", "bool", "true",
           "Give each vector core beside a cube core half of each tile">,
    Option<"copiesRows", "copies-rows", "bool", "true",
           "Copy gathered and scattered rows without the spill area">
  ];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def ExpandMath : Pass<"flagtree-ascend-expand-math", "::mlir::func::FuncOp"> {
  let summary = "Compute float functions on vectors, from those that the vendor has";
  let description = [{
    ```mlir
    %y = math.exp %x : f32
    ```
    becomes
    ```mlir
    %vector = math.exp %splat : tensor<1xf32>
    %y = tensor.extract %vector
    ```
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def LegalizeIntegers : Pass<"flagtree-ascend-legalize-integers", "::mlir::func::FuncOp"> {
  let summary = "Avoid the integer operations that the vendor's compiler gets wrong";
  let description = [{
    ```mlir
    %byte = arith.trunci %x
    %y = arith.extsi %byte
    ```
    becomes
    ```mlir
    %high = arith.shli %x, %c24
    %y = arith.shrsi %high, %c24
    ```
    On tensors, it would drop such a truncation, and divide through `f32`. It compares
    64-bit tiles element by element, so an extended one is compared in 32 bits.
  }];
}

def Tidy : Pass<"flagtree-ascend-tidy", "::mlir::func::FuncOp"> {
  let summary = "Fold arithmetic, and fill each constant tensor where it is used";
  let description = [{
    ```mlir
    %ones = arith.constant dense<1.0>
    ```
    becomes
    ```mlir
    %ones = linalg.fill ins(%one) outs(%empty)
    ```
  }];
  let options = [
    Option<"marksBarriers", "marks-barriers", "bool", "false",
           "Put a mark beside each conditional barrier, to avoid a crash of the vendor's">,
  ];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def Simulate : Pass<"flagtree-ascend-simulate", "::mlir::func::FuncOp"> {
  let summary = "Translate the input of bishengir-compile to tile IR, for a host";
  let description = [{
    ```mlir
    memref.copy %part, %on_chip
    ```
    becomes
    ```mlir
    tile.load %address pad %poison
    ```
    What a kernel leaves undefined in an on-chip buffer is poisoned. Tensors
    that the scalar unit writes are placed in the vendor's workspace.
  }];
  let dependentDialects = ["::flagtree::tile::TileDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

#endif // FLAGTREE_ASCEND_PASSES_TD
