#ifndef FLAGTREE_LOWERING_PASSES_H
#define FLAGTREE_LOWERING_PASSES_H

#include "flagtree/Dialect/Tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/Pass.h"

namespace flagtree {

#define GEN_PASS_DECL
#include "flagtree/Lowering/Passes.h.inc"

/// Registers the SDK's passes, the pipeline `flagtree-lower-to-tile-ir`,
/// `canonicalize` and `cse`, and the dialects of TTIR and tile IR.
void registerLowering(mlir::DialectRegistry &registry);

} // namespace flagtree

#endif // FLAGTREE_LOWERING_PASSES_H
