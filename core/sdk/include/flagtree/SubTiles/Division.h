// Two cores can run one program together. Each then computes half of a tile
// whose users need no more of it, and both compute every other tile whole.

#ifndef FLAGTREE_SUBTILES_DIVISION_H
#define FLAGTREE_SUBTILES_DIVISION_H

#include "flagtree/SubTiles/Shapes.h"
#include "flagtree/Support/Queries.h"

namespace flagtree {

/// The first operation that only one core may run, or null.
mlir::Operation *findIndivisible(mlir::Operation *kernel);

/// The axis along which each tile is halved. Stores and the operands of dots
/// ask for halves, and each operation passes the request on to its operands.
/// No scalar depends on the core, so both take every branch the same way.
class Division {
public:
  static constexpr int kWhole = -1;

  /// Leaves every tile whole.
  Division() = default;
  explicit Division(mlir::Block &kernel);

  /// `value` is a tile or a `tile.buffer`.
  int getAxis(mlir::Value value) const { return axes.lookup_or(value, kWhole); }
  bool isHalved(mlir::Value value) const { return getAxis(value) != kWhole; }

private:
  void start(mlir::Operation *op);
  void request(mlir::ValueRange values, int axis);
  void passOn(mlir::Value value, int axis);

  llvm::DenseMap<mlir::Value, int> axes;
  llvm::SmallVector<mlir::Value> changed;
};

/// For a simulation: makes one thread do the work of both cores. An operation
/// that `isCommon` runs once, with the first core's operands. Between two of
/// those the second core runs first, so a missing wait gives a wrong result.
void interleaveCores(mlir::Block &kernel, mlir::Value pairIndex,
                     OpPredicate isCommon);

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_DIVISION_H
