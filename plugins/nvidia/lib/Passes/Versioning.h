// Helpers for the passes that version code: they add a faster copy of it, which
// runs under a run-time condition.

#ifndef FLAGTREE_NVIDIA_PASSES_VERSIONING_H
#define FLAGTREE_NVIDIA_PASSES_VERSIONING_H

#include "flagtree/Support/Builders.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace flagtree::nvidia {

/// Returns `scalar` at the builder's insertion point, cloning the operations
/// that compute it if need be. Returns null if they cannot be cloned.
mlir::Value hoist(mlir::OpBuilder &b, mlir::Value scalar,
                  mlir::IRMapping &copies, int depth = 256);

/// Makes `condition` opaque if the kernel has an `arith.select` of floats. LLVM
/// would otherwise use the branch to remove a select, and then fuse the
/// operations on either side of it, which changes their rounding.
Expr hide(Expr condition);

/// The induction variable and the loop-carried values in the first iteration.
Values getInitialValues(mlir::scf::ForOp loop);

/// Inserts an `scf.while` before `loop`, to run its first iterations. Its
/// arguments are the induction variable and the loop-carried values, and `loop`
/// continues from its results. Its condition is true and its body is empty, for
/// the caller to fill in.
mlir::scf::WhileOp createHead(mlir::scf::ForOp loop);
void eraseHead(mlir::scf::WhileOp head, mlir::scf::ForOp loop);

/// Removes the mask of a load or a store.
void dropMask(mlir::Operation *access);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PASSES_VERSIONING_H
