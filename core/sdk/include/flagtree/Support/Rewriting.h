#ifndef FLAGTREE_SUPPORT_REWRITING_H
#define FLAGTREE_SUPPORT_REWRITING_H

#include "mlir/IR/Builders.h"

namespace flagtree {

/// Calls `rewrite(builder, op)` on each `Op` under `root`, inner ones first,
/// with the builder just before it. Operations that `rewrite` creates are not
/// visited, and it may erase the one that it is given.
template <typename Op = mlir::Operation *, typename Rewrite>
void rewriteEach(mlir::Operation *root, Rewrite rewrite) {
  llvm::SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  for (Op op : ops) {
    mlir::ImplicitLocOpBuilder builder(op->getLoc(), op);
    rewrite(builder, op);
  }
}

/// Erases `op`, whose users take `values` instead.
void replaceOp(mlir::Operation *op, mlir::ValueRange values);

/// Changes, in place, the element type of every value and function under
/// `root`. The caller repairs the operations that this leaves inconsistent.
void retypeElements(mlir::Operation *root,
                    llvm::function_ref<mlir::Type(mlir::Type)> convert);

/// Erases unused operations without effects, and changes nothing else.
void eraseDeadCode(mlir::Operation *root);

/// The line of the kernel's source behind `location`, or null. For an operation
/// in one of Triton's own functions, that is the line that called it.
mlir::FileLineColLoc findSourceLine(mlir::Location location);

/// That line, as "file:line".
std::string describeLocation(mlir::Location location);

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_REWRITING_H
