// Questions about operations of any dialect.

#ifndef FLAGTREE_SUPPORT_QUERIES_H
#define FLAGTREE_SUPPORT_QUERIES_H

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace flagtree {

using OpPredicate = llvm::function_ref<bool(mlir::Operation *)>;

/// Whether `root`, or an operation in it, matches.
bool holdsAny(mlir::Operation *root, OpPredicate matches);

/// Whether a matching operation leads to `value`, not counting what is carried
/// by block arguments.
bool dependsOn(mlir::Value value, OpPredicate matches);

/// The operation of a block that does nothing but apply it to its two
/// arguments, or null.
mlir::Operation *getOnlyOperation(mlir::Block &block);

/// Whether `op` compares, and reads its operands as unsigned.
bool isUnsignedComparison(mlir::Operation *op);

/// The types of those of `values` that are not tiles.
llvm::SmallVector<mlir::Type> getScalarTypes(mlir::ValueRange values);

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_QUERIES_H
