#ifndef FLAGTREE_DIALECT_TILE_TILE_H
#define FLAGTREE_DIALECT_TILE_TILE_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "flagtree/Dialect/Tile/TileDialect.h.inc"
#define GET_OP_CLASSES
#include "flagtree/Dialect/Tile/TileOps.h.inc"

namespace flagtree::tile {

/// A kernel's own arguments are followed by six `i32`: the size of the grid,
/// then the program's place in it.
constexpr unsigned kGridRank = 3;
constexpr unsigned kGridArguments = 2 * kGridRank;

/// On an argument that is an address: the type of what it points to.
constexpr llvm::StringLiteral kPointeeAttr = "tile.pointee";

/// On an `scf.while`: it may wait for another program, whatever else it does.
constexpr llvm::StringLiteral kWaitsAttr = "tile.waits";

/// Registers every dialect that appears in tile IR.
void registerTileIRDialects(mlir::DialectRegistry &registry);

} // namespace flagtree::tile

#endif // FLAGTREE_DIALECT_TILE_TILE_H
