#ifndef FLAGTREE_SUBTILES_WALK_H
#define FLAGTREE_SUBTILES_WALK_H

#include "flagtree/SubTiles/Tiles.h"

#include "llvm/ADT/MapVector.h"

namespace flagtree {

/// An evenly spaced stretch of a row of an access, or one element if `size`
/// is 1.
struct Run {
  Values indices;
  int dim;
  int64_t size;
  Expr length, isActive;
  /// Empty unless the run is active.
  Window window;

  /// The same stretch of a tile in the spill area.
  Window within(const Window &whole) const;
};

/// Does a gather, a scatter or an atomic as one block copy for each run, or
/// where there are no runs, element by element. It touches no masked lane.
class Walk {
public:
  /// Computes the parts of addresses and mask that are not linear in pieces.
  Walk(Tiles &tiles, mlir::Operation *access, Root root, int preferredDim = -1);

  /// From now on, it walks only `part` of the tile.
  Walk &within(const Slice &part);
  void remark() const;
  Run traceRun(mlir::ValueRange indices, int64_t size,
               bool needsUnitStride) const;
  void forEachRun(bool needsUnitStride,
                  llvm::function_ref<void(const Run &)> body) const;
  /// A place from which `readRun` can take `value`, an operand of the access.
  Place prepare(mlir::Value value) const;
  mlir::Value readRun(const Place &place, const Run &run) const;

  void gather(const Window &target, mlir::Value padding) const;
  void scatter(const Place &source) const;

  // Rows.cpp: a row with one active run is one copy to or from a tensor.
  bool canCopyRows() const;
  mlir::Value loadRows(mlir::Value padding) const;
  /// Calls `write` with each active run and its part of the tile `value`. If
  /// `isAligned`, that part begins its tensor.
  void
  writeRows(mlir::Value value, bool isAligned,
            llvm::function_ref<void(const Window &, mlir::Value)> write) const;

  mlir::Operation *const access;
  const mlir::Value addresses, mask;
  const Root root;
  const mlir::Type element;
  /// The dimension of the runs. -1 if the access goes element by element.
  int dim = -1;

private:
  Expr getEnd() const;
  Walk getRow(mlir::ValueRange indices) const;
  std::pair<Window, Expr> traceOnlyRun() const;
  Window allocateRow() const;
  Place getPlaceForElements(mlir::Value tile) const;

  Tiles &tiles;
  Builder &b;
  Slice walked;
  bool isContiguous = false;
  llvm::MapVector<mlir::Value, Place> leaves;
};

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_WALK_H
