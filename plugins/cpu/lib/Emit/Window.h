// Strided loads and stores. Loops never carry masks: they work directly on the
// part of a window that is whole vectors of contiguous memory, its *head*, and
// the rest goes through the tile's buffer: by masked vectors where it is short,
// and otherwise by the runtime.

#ifndef FLAGTREE_CPU_EMIT_WINDOW_H
#define FLAGTREE_CPU_EMIT_WINDOW_H

#include "Emit/Emitter.h"

namespace flagtree::cpu {

struct Emitter::Window {
  mlir::RankedTensorType type;
  Expr base, guard;
  llvm::SmallVector<Expr> strides, lower, upper;
  /// That of its buffer.
  mlir::Value end = {};
  /// Outside loops: the bytes to the next program's window.
  mlir::Value toNextProgram = {};

  int laneDim() const { return getLaneDim(type.getShape()); }
  int64_t rowSize() const { return type.getDimSize(laneDim()); }

  Expr hasContiguousRows() const {
    return rowSize() == 1 ? guard : guard & (strides[laneDim()] == 1);
  }

  Expr isWholeMatrix() const {
    Expr isWhole = guard & ((strides[0] == 1) | (strides[1] == 1));
    for (int dim : {0, 1})
      isWhole =
          isWhole & (lower[dim] == 0) & (upper[dim] == type.getDimSize(dim));
    return isWhole;
  }

  /// Not for a single row, whose bounds `record` would then leave out. Its
  /// stride is 0.
  Window transposeMatrix() const {
    return {type.clone({type.getDimSize(1), type.getDimSize(0)}),
            base,
            guard,
            {strides[1], strides[0]},
            {lower[1], lower[0]},
            {upper[1], upper[0]}};
  }

  /// Returns true if `access` has remarked that its rows may be strided.
  bool remarkIfStrided(mlir::Operation *access) const {
    std::optional<int64_t> stride = strides[laneDim()].getConstant();
    if (rowSize() == 1 || stride == 1)
      return false;
    std::string cause =
        stride ? "is " + std::to_string(*stride) : "is not known to be 1";
    remarkDeclined(
        access->getLoc(), "vectors",
        "the stride of the " + describeAccess(access) + "'s last dimension " +
            cause + ", and strided rows are copied through a buffer",
        "make the tile's last dimension the one that is contiguous in memory");
    return true;
  }

  View::Head getHead(Expr length) const {
    Values steps(llvm::ArrayRef<Expr>{strides});
    steps[laneDim()] = base.like(1);
    return {toPointer(base.getBuilder(), base), steps, length,
            /*isSequential=*/true, findNextTile()};
  }

  /// The processor does not follow many short rows by itself. Unless the next
  /// program tells, the next tile is likely below this one where rows lie close
  /// together, as the halves of attention heads, and otherwise beside it. Null
  /// except for a matrix.
  mlir::Value findNextTile() const {
    constexpr int64_t kCloseRows = 4;
    if (type.getRank() != 2 || laneDim() != 1)
      return {};
    Expr distance = strides[0] * upper[0] * getElementBytes(type);
    distance =
        (strides[0] <= kCloseRows * rowSize())
            .select(distance, base.like(rowSize() * getElementBytes(type)));
    if (!toNextProgram)
      return distance;
    return (base.like(toNextProgram) != 0).select(toNextProgram, distance);
  }

  /// Rows must be contiguous.
  mlir::Value getAddress(const Point &point) const {
    Builder &b = base.getBuilder();
    Expr offset(b, point.indices[laneDim()]);
    for (int dim = 0; dim < laneDim(); ++dim)
      offset = offset + strides[dim] * point.indices[dim];
    return toPointer(b, base + offset * getElementBytes(type));
  }

  /// Which lanes of `point` come before the end of a row.
  mlir::Value findInRow(const Point &point) const {
    Builder &b = base.getBuilder();
    mlir::Value column = point.indices[laneDim()];
    // LLVM would not move `hide` out of a loop down the column.
    mlir::OpBuilder::InsertionGuard guard(b);
    if (llvm::isa<mlir::BlockArgument>(column) &&
        column.getParentBlock() != b.getBlock())
      b.setInsertionPoint(column.getParentBlock()->findAncestorOpInBlock(
          *b.getBlock()->getParentOp()));
    mlir::Value steps = mlir::arith::ConstantOp::create(
        b,
        b.getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(point.lanes))));
    return Expr(b, steps) <
           spread(b, hide((upper[laneDim()] - column).to(b.getI32Type())),
                  point.lanes);
  }

  /// Which lanes of `point` are inside. Rows must not start after it.
  mlir::Value findInside(const Point &point) const {
    Builder &b = base.getBuilder();
    Expr hasRow = boolean(b, true);
    for (int dim = 0; dim < laneDim(); ++dim) {
      Expr row(b, point.indices[dim]);
      hasRow = hasRow & (lower[dim] <= row) & (row < upper[dim]);
    }
    return Expr(b, findInRow(point)) & spread(b, hasRow, point.lanes);
  }

  mlir::Value readEdge(const Point &point, mlir::Value padding) const {
    Builder &b = base.getBuilder();
    mlir::Value address = getAddress(point), inside = findInside(point);
    if (mlir::Value distance = findNextTile())
      prefetch(b, address, distance, point.lanes * getElementBytes(type),
               /*isWrite=*/false);
    padding = spread(b, padding, point.lanes);
    return mlir::LLVM::MaskedLoadOp::create(b, padding.getType(), address,
                                            inside, padding, /*alignment=*/1);
  }

  /// Describes the window to the runtime, as a `WindowRecord`.
  mlir::Value record(Expr padding, mlir::Value place = {}) const {
    Values words{place ? place : base.like(0), base,
                 base.like(getElementBytes(type)), padding,
                 base.like(laneDim() + 1)};
    for (int dim = 0; dim <= laneDim(); ++dim)
      words.append({end ? end : base.like(type.getDimSize(dim)), strides[dim],
                    lower[dim], upper[dim]});
    return createRecord(base.getBuilder(), words);
  }
};

template <typename Op>
Emitter::Window Emitter::getWindow(Op op, mlir::Value tile) {
  auto lookup = [&](mlir::ValueRange values) {
    return llvm::map_to_vector(
        values, [&](mlir::Value value) { return scalar(value); });
  };
  Window window{llvm::cast<mlir::RankedTensorType>(tile.getType()),
                scalar(op.getBase()),
                scalar(op.getGuard()),
                lookup(op.getStrides()),
                lookup(op.getLower()),
                lookup(op.getUpper())};
  if (window.type.getRank() == 2 &&
      !op->template getParentOfType<mlir::LoopLikeOpInterface>())
    window.toNextProgram = findInNextProgram(op.getBase()) - window.base;
  // Dimensions after the lanes have one element. Without it, rows are empty.
  Expr &rowEnd = window.upper[window.laneDim()];
  for (size_t dim = window.laneDim() + 1; dim < window.upper.size(); ++dim) {
    rowEnd = (window.lower[dim] < window.upper[dim]).select(rowEnd, index(0));
    window.lower[dim] = index(0);
    window.upper[dim] = index(1);
  }
  return window;
}

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_EMIT_WINDOW_H
