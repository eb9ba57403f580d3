// The operations through which programs wait for each other.

#ifndef FLAGTREE_DIALECT_TILE_MEMORYORDER_H
#define FLAGTREE_DIALECT_TILE_MEMORYORDER_H

#include "flagtree/Dialect/Tile/Tile.h"

namespace flagtree {

/// Whether `op` is a barrier, an atomic or a volatile load.
bool isSynchronizing(mlir::Operation *op);

/// Whether `loop` may be waiting for another program.
bool mayWait(mlir::Operation *loop);

} // namespace flagtree

#endif // FLAGTREE_DIALECT_TILE_MEMORYORDER_H
