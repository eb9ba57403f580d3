// Loops that reduce or scan a long axis. Adding one element after another
// would lose far more than a GPU's tree does, so they nest.

#ifndef FLAGTREE_DIALECT_TILE_FOLDS_H
#define FLAGTREE_DIALECT_TILE_FOLDS_H

#include "flagtree/Support/Builders.h"

namespace flagtree {

/// Whether `combiner` rounds to a float of 8 or 16 bits.
bool isNarrowRounding(mlir::Block &combiner);

/// How many partial results of `combiner` one loop may combine in a row.
int64_t getLongestRun(mlir::Block &combiner);

/// Combines `element(i)` for `i` from 0 up to `count`, keeping their order.
struct Fold {
  /// Positive, and at most `maxCount`.
  Expr count;
  int64_t maxCount, step, longestRun;
  llvm::SmallVector<mlir::Type> types;
  /// Is emitted once, however deep the loops nest.
  llvm::function_ref<Values(Expr)> element;
  /// Takes the earlier values, followed by the later ones.
  llvm::function_ref<Values(mlir::ValueRange)> combine;
  /// For a scan: gets each `i` with the combination of all elements up to it.
  llvm::function_ref<void(Expr, mlir::ValueRange)> visit = nullptr;

  /// Emits the loops, and returns the combination of all elements.
  Values emit() const;
};

} // namespace flagtree

#endif // FLAGTREE_DIALECT_TILE_FOLDS_H
