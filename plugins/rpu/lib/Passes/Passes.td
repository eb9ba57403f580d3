// From tile IR to Layer0, in this order.

#ifndef FLAGTREE_RPU_PASSES_TD
#define FLAGTREE_RPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class RpuPass<string name> : Pass<"flagtree-rpu-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::flagtree::rpu::RPUDialect", "::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def ComputeInHalf : RpuPass<"compute-in-half"> {
  let summary = "Compute in `f16` what the kernel computes in `f32`, and refuse other floats";
  let description = [{
    ```mlir
    %y = arith.mulf %x, %x : f32
    ```
    becomes
    ```mlir
    %y = arith.mulf %x, %x : f16
    ```
    The source lines of such arithmetic are recorded as `narrowed`. A constant stays
    finite, or other than zero, if it was; it is refused as a factor if that
    changes it. The arguments that are `factors` are recorded for the same check. A
    sum that is multiplied or divided is scaled while it is still `f32`.
  }];
}

def PlanTiles : RpuPass<"plan-tiles"> {
  let summary = "Decide which tiles are in vector memory";
  let description = [{
    ```mlir
    %y = arith.mulf %x, %x
    ```
    becomes
    ```mlir
    %y = arith.mulf %x, %x {tile.recomputed}
    ```
  }];
}

def EmitLayer0 : RpuPass<"emit-layer0"> {
  let summary = "Turn tiles into loops over vectors";
  let description = [{
    ```mlir
    tile.store %y, %out
    ```
    becomes
    ```mlir
    scf.for %row { rpu.store %vector, %out[%offset] }
    ```
    The `parameters` are the pointers and integers that are used, the size of the
    grid if that is, and then the floats.
  }];
}

def PlanMemory : RpuPass<"plan-memory"> {
  let summary = "Number the places in vector memory, which are shared by their lifetimes";
  let description = [{
    ```mlir
    %tile = rpu.alloc 4
    ```
    becomes
    ```mlir
    %tile = arith.constant 6 : i32
    ```
  }];
}

#endif // FLAGTREE_RPU_PASSES_TD
