include "mlir/Pass/PassBase.td"

def DoubleByAdding : Pass<"flagtree-acme-double-by-adding"> {
  let summary = "Replace `x * 2.0` by `x + x`";
}
