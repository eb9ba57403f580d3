// Atomics for a chip that has only loads and stores.

#ifndef FLAGTREE_SUBTILES_LOCK_H
#define FLAGTREE_SUBTILES_LOCK_H

#include "flagtree/SubTiles/Walk.h"

namespace flagtree {

struct Lock {
  /// One `i32` for each of up to `cores` cores, all zero when a launch begins.
  Root tickets;
  int64_t cores;
  /// The number of this core.
  mlir::Value core;
  /// Gives the greatest element of a tensor of `i32`, as a scalar.
  mlir::Value (*findGreatest)(Expr);
};

/// Does the `tile.atomic` of `walk`, whose inputs that has prepared. A kernel
/// that runs on a single core needs no `lock`.
void updateUnderLock(Tiles &tiles, const Walk &walk,
                     llvm::ArrayRef<Place> inputs, std::optional<Lock> lock);

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_LOCK_H
