#ifndef FLAGTREE_SUBTILES_WINDOW_H
#define FLAGTREE_SUBTILES_WINDOW_H

#include "flagtree/SubTiles/Tensors.h"

namespace flagtree {

/// Global memory from which offsets count.
struct Root {
  /// What the chip's own operations take for it.
  mlir::Value handle;
  mlir::Value address;

  /// How many elements of type `element` lie before `other`.
  Expr getOffset(Builder &b, mlir::Value other, mlir::Type element) const;
};

/// A tile in global memory, as `tile.load` defines one. Numbers are `i64` and
/// count elements.
struct Window {
  Root root;
  mlir::Value offset;
  Values strides, lower, upper;
  Shape shape;
  mlir::Value padding;

  static Window ofElement(Builder &b, Root root, mlir::Value address,
                          mlir::Type element);

  mlir::Type getElement() const { return padding.getType(); }
  int64_t getBytes() const { return getElementBytes(getElement()); }

  /// A slice may reach past the tile, where it is padding.
  Window slice(Builder &b, const Slice &part) const;
  Window permute(Sizes order) const;
  /// The same elements, with each row backwards.
  Window reverseRows(Builder &b) const;
  /// The same elements, with other dimensions of size 1.
  Window reshape(Builder &b, Sizes to) const;
  /// `length` elements along `dim` from `indices` on, in a row of `size`.
  Window getRun(Builder &b, mlir::ValueRange indices, int dim,
                mlir::Value length, int64_t size) const;
  /// The same memory, with bytes in the place of booleans.
  Window asStored(Builder &b) const;
  /// This window where `condition` holds, and otherwise an empty one.
  Window onlyIf(Expr condition) const;

  /// A dimension that is known to be contiguous, or -1.
  int findUnitDim() const;
  Expr isFull(Builder &b) const;
  Expr getAddress(Builder &b) const;
  /// The address of its first byte, and the one past its last.
  std::pair<Expr, Expr> getExtent(Builder &b) const;
};

/// One of two windows of the same shape, counted from `root`.
Window choose(Expr condition, const Window &ifTrue, const Window &ifFalse,
              Root root);

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_WINDOW_H
