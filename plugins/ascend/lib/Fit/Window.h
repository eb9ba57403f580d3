#ifndef FLAGTREE_ASCEND_FIT_WINDOW_H
#define FLAGTREE_ASCEND_FIT_WINDOW_H

#include "Fit/Tensors.h"

namespace flagtree::ascend {

/// A tile in global memory, as `tile.load` defines one. Numbers are `i64` and
/// count elements.
struct Window {
  /// The `memref<?xT>` from which `offset` counts. The vendor's compiler orders
  /// the accesses that share one, wherever their offsets lead.
  mlir::Value root;
  mlir::Value offset;
  Values strides, lower, upper;
  Shape shape;
  mlir::Value padding;

  mlir::Type getElement() const { return padding.getType(); }
  int64_t getBytes() const { return getElementBytes(getElement()); }

  /// A slice may reach past the tile, where it is padding.
  Window slice(Builder &b, const Slice &part) const;
  Window permute(Sizes order) const;
  /// The same elements, with other dimensions of size 1.
  Window reshape(Builder &b, Sizes to) const;
  /// `length` elements along `dim` from `indices` on, in a row of `size`.
  Window getRun(Builder &b, mlir::ValueRange indices, int dim,
                mlir::Value length, int64_t size) const;
  /// This window where `condition` holds, and otherwise an empty one.
  Window onlyIf(Expr condition) const;

  /// A dimension that is known to be contiguous, or -1.
  int findUnitDim() const;
  Expr isFull(Builder &b) const;
  Expr getAddress(Builder &b) const;
};

/// The address at which `root` begins.
Expr getAddress(Builder &b, mlir::Value root);

/// The offset from `root` of the element at `address`.
Expr getOffset(Builder &b, mlir::Value root, mlir::Value address);

/// One of two windows of the same shape, counted from `root`.
Window choose(Expr condition, const Window &ifTrue, const Window &ifFalse,
              mlir::Value root);

/// The address of a window's first byte, and the one past its last.
std::pair<Expr, Expr> getExtent(Builder &b, const Window &window);

/// False only if the windows share no byte.
Expr mayOverlap(Builder &b, const Window &first, const Window &second);

/// True only if each index has an address of its own, the same in both.
Expr coincide(Builder &b, const Window &first, const Window &second);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_FIT_WINDOW_H
