// From tile IR to Layer0, in this order.

#ifndef FLAGTREE_RPU_PASSES_TD
#define FLAGTREE_RPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class RpuPass<string name> : Pass<"flagtree-rpu-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::flagtree::rpu::RPUDialect", "::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def InlineFallbacks : RpuPass<"inline-fallbacks"> {
  let summary = "Turn the guard of each window into a branch";
  let description = [{ Integers are read one at a time, so their loads take the fallback. }];
}

def ComputeInHalf : RpuPass<"compute-in-half"> {
  let summary = "Compute in `f16` what the kernel computes in `f32`, and refuse other floats";
  let description = [{
    The lines of such arithmetic are recorded as `narrowed`. A constant stays
    finite, or other than zero, if it was; it is refused as a factor if that
    changes it. The arguments that are `factors` are recorded for the same check. A
    sum that is multiplied or divided is scaled while it is still `f32`.
  }];
}

def ExpandMath : RpuPass<"expand-math"> {
  let summary = "Spell functions in those that the vector unit has";
}

def EmitLayer0 : RpuPass<"emit-layer0"> {
  let summary = "Turn tiles into loops over vectors";
  let description = [{
    Float tiles are in vector memory, or computed by their one user. Of integer and
    boolean tiles, the scalar unit computes the elements that are asked for; they
    are stored only if carried, reduced or scanned. The `parameters` are the pointers and
    integers that are used, the size of the grid if that is, and then the floats.
  }];
}

def LegalizeIntegers : RpuPass<"legalize-integers"> {
  let summary = "Leave only `i32` and `i1`";
  let description = [{ Narrower integers are sign-extended, and an `i64` becomes its low and high word. }];
}

def PlanVectors : RpuPass<"plan-vectors"> {
  let summary = "Number the places in vector memory, which are shared by their lifetimes";
}

#endif // FLAGTREE_RPU_PASSES_TD
