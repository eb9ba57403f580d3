// What the passes share that run a copy of some code under a condition.

#ifndef FLAGTREE_NVIDIA_PASSES_VERSIONING_H
#define FLAGTREE_NVIDIA_PASSES_VERSIONING_H

#include "flagtree/Support/Builders.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace flagtree::nvidia {

/// `scalar` as it can be computed at the builder's insertion point, or null.
mlir::Value hoist(mlir::OpBuilder &b, mlir::Value scalar,
                  mlir::IRMapping &copies, int depth = 256);

/// The same condition, which no later pass can fold.
Expr makeOpaque(Expr condition);

/// Keeps LLVM from learning anything from a branch on `condition`, if the
/// kernel selects floats. It would drop selections, and fuse what they
/// separate.
Expr hide(Expr condition);

/// Puts a loop before `loop` that takes its first iterations. Its arguments are
/// the index and the carried values, and `loop` goes on from its results. Its
/// condition is true, and its body is empty.
mlir::scf::WhileOp createHead(mlir::scf::ForOp loop);
void eraseHead(mlir::scf::WhileOp head, mlir::scf::ForOp loop);

/// Removes the mask of a load or a store.
void dropMask(mlir::Operation *access);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PASSES_VERSIONING_H
