#ifndef FLAGTREE_NVIDIA_PASSES_PASSES_H
#define FLAGTREE_NVIDIA_PASSES_PASSES_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

namespace flagtree::nvidia {

#define GEN_PASS_DECL
#include "Passes.h.inc"

/// A pass that changes the module sets this. Without it, Triton keeps its own.
constexpr llvm::StringLiteral kRewrittenAttr = "flagtree.rewritten";

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PASSES_PASSES_H
