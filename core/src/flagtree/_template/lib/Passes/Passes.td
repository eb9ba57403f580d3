// The chip's own passes. They follow the SDK's, which split tiles to fit.

include "mlir/Pass/PassBase.td"

class ChipPass<string name> : Pass<"flagtree-acme-" # name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::flagtree::vendor::ChipDialect", "::flagtree::tile::TileDialect"];
}

def SelectInstructions : ChipPass<"select-instructions"> {
  let summary = "Choose the chip's operations";
  let description = [{
    ```mlir
    %x = tile.load %address ...
    %y = arith.mulf %x, %two
    ```
    becomes
    ```mlir
    %x = chip.copy_in %padding at %address ...
    %y = arith.addf %x, %x
    ```
  }];
}

def PlanMemory : ChipPass<"plan-memory"> {
  let summary = "Place each tile in the scratchpad";
  let description = [{
    ```mlir
    %y = arith.addf %x, %x
    ```
    becomes
    ```mlir
    %y = arith.addf %x, %x {chip.offset = 4096}
    ```
    The total is recorded as the fact `scratchpad_bytes`.
  }];
}

def Simulate : ChipPass<"simulate"> {
  let summary = "Turn the chip's operations into tile IR, which the host runs";
  let description = [{
    ```mlir
    %x = chip.copy_in %padding at %address ...
    ```
    becomes
    ```mlir
    %x = tile.load %address ...
    ```
  }];
}
