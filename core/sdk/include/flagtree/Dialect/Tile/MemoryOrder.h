// The memory order of tile IR, for backends that read a loaded tile from the
// kernel's own memory where it is used, and so later than its `tile.load`.

#ifndef FLAGTREE_DIALECT_TILE_MEMORYORDER_H
#define FLAGTREE_DIALECT_TILE_MEMORYORDER_H

#include "flagtree/Dialect/Tile/Tile.h"

namespace flagtree {

/// Whether `op` is a barrier, an atomic or a volatile load.
bool isSynchronizing(mlir::Operation *op);

/// Whether `loop` may be waiting for another program.
bool mayWait(mlir::Operation *loop);

/// If `load` may be delayed to the end of `last`, an operation of its block,
/// returns the stores on the way. Before each, the backend must compare the
/// addresses at run time, and copy the tile if they overlap. Each is a
/// `tile.store`, or a `tile.scatter` of one element.
std::optional<llvm::SmallVector<mlir::Operation *>>
findStoresToCheck(tile::LoadOp load, mlir::Operation *last);

} // namespace flagtree

#endif // FLAGTREE_DIALECT_TILE_MEMORYORDER_H
