#include "Emit/Window.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::cpu {

static constexpr int64_t kShortRowBytes = 512;

/// Whether `address` depends on something that the kernel has read.
static bool isLookedUp(Value address) {
  return dependsOn(address, llvm::IsaPred<tile::GatherOp>);
}

/// Whether no reader of `tile` takes more than `Machine::loopLanes` at once.
static bool isReadInPlainLoops(Value tile) {
  SetVector<Operation *> readers(llvm::from_range, tile.getUsers());
  for (size_t i = 0; i < readers.size(); ++i) {
    Operation *reader = readers[i];
    if (isa<tile::ReduceOp>(reader) ||
        !(isPointwise(reader) || isa<tile::StoreOp, tile::ProtectOp>(reader)))
      return false;
    if (isFused(reader))
      readers.insert_range(reader->getUsers());
  }
  return true;
}

void Emitter::emitLoad(tile::LoadOp op) {
  Value tile = op.getResult();
  Window window = getWindow(op, tile);
  View buffer = define(tile);
  if (!findDestination(tile) && !isPickedFrom(op))
    views[tile].end = window.end = roundToEnd(
        tile, window.guard.select(window.upper[0].max(window.lower[0]),
                                  index(window.rowSize())));
  Expr padding = scalar(op.getPadding());
  bool isDelayed = isRecomputed(tile);
  Value place;
  if (isDelayed && findSourceLine(op.getLoc()))
    place = LLVM::PtrToIntOp::create(
        b, b.getI64Type(), createString(b, describeLocation(op.getLoc())));
  Expr paddingBits = padding.bits().unsignedTo(b.getI64Type());
  Value record = window.record(paddingBits, place);
  bool canMask = machine.masks(getElementBits(window.type));

  Expr headLength = index(0), isRead = !window.guard;
  Expr isFactor = boolean(b, false);
  if (isDelayed && isReadAsFactor(tile)) {
    remarkDone(op.getLoc(), "vectors", "the dot reads a full tile in place");
    isDelayed = false;
    Expr isWhole = window.isWholeMatrix(),
         hasColumns =
             window.guard & (window.strides[0] == 1) & (window.strides[1] != 1);
    // Part of a tile keeps its layout too, as the dot packs either.
    createIf(b, hasColumns & !isWhole, [&] {
      callRuntime(b, "read_window",
                  {window.transposeMatrix().record(paddingBits), buffer.data,
                   index(0)});
    });
    isRead = isRead | (isFactor = isWhole | hasColumns);
    ArrayRef<int64_t> shape = getShape(tile);
    factors[tile] = {
        isWhole.select(toPointer(b, window.base), buffer.data),
        isWhole.select(window.strides[0],
                       hasColumns.select(index(1), index(shape[1]))),
        isWhole.select(window.strides[1],
                       hasColumns.select(index(shape[0]), index(1))),
        isWhole.select(trackAdvance(window.base), index(0)), isWhole};
  } else if (!window.remarkIfStrided(op))
    remarkDone(
        op.getLoc(), "vectors",
        Twine("the load's rows are contiguous, and ") +
            (isDelayed ? "a full tile is read in place"
             : isPickedFrom(op)
                 ? "are copied to a buffer, as elements are picked by index"
                 : "are copied to a buffer, as memory may change before their "
                   "last use"));
  if (isDelayed) {
    Expr isInPlace = window.hasContiguousRows();
    for (auto [dim, size] : llvm::enumerate(getShape(tile))) {
      isInPlace = isInPlace & (window.lower[dim] == 0);
      if (int(dim) != window.laneDim())
        isInPlace = isInPlace & (window.upper[dim] == size);
    }
    int64_t grain = chooseLanes(
        window.rowSize(), window.type.getRank() > 1 && isReadInPlainLoops(tile)
                              ? machine.loopLanes()
                              : machine.widestLanes());
    headLength =
        isInPlace.select(window.upper[window.laneDim()] & -grain, headLength);
    views[tile].head = window.getHead(headLength);
    views[tile].head->isSequential = !isLookedUp(op.getBase());
    records[op] = record;
    if (window.end && canMask) {
      createIf(b, isInPlace & (headLength < window.rowSize()), [&] {
        Point edge({headLength}, 0, grain);
        buffer.write(b, {{Expr(b, window.end) - grain}, 0, grain}, padding);
        buffer.write(b, edge, window.readEdge(edge, padding));
      });
      isRead = isRead | isInPlace;
    }
  }

  int dim = window.laneDim();
  if (canMask && !window.end && window.rowSize() % 2 == 0 &&
      window.rowSize() * getElementBytes(window.type) <= kShortRowBytes) {
    Expr isPlain =
        window.hasContiguousRows() & (window.lower[dim] == 0) & !isFactor;
    SmallVector<Expr> first(window.type.getRank(), index(0));
    first[dim] = headLength;
    createIf(b, isPlain & (headLength < window.rowSize()), [&] {
      forEachVector(
          getShape(tile),
          [&](const Point &point) {
            buffer.write(b, point, window.readEdge(point, padding));
          },
          first);
    });
    isRead = isRead | isPlain;
  }

  createIf(b, (!isRead) & (headLength < window.rowSize()), [&] {
    callRuntime(b, "read_window", {record, buffer.data, headLength});
  });
  if (!op.getFallback().empty())
    createIf(b, !window.guard, [&] {
      Block &fallback = op.getFallback().front();
      Value yielded = fallback.back().getOperand(0);
      destinations[yielded] = buffer;
      emitBlock(fallback);
      fill(buffer, yielded);
    });
}

void Emitter::emitProtect(tile::ProtectOp op) {
  View &view = views[op.getTile()];
  if (!view.head)
    return;
  Expr length(b, view.head->length);
  Expr mustCopy = (length > 0) & scalar(op.getOverlaps());
  createIf(b, mustCopy, [&] {
    callRuntime(
        b, "read_window",
        {records.at(op.getTile().getDefiningOp()), view.data, index(0)});
  });
  view.head->length = mustCopy.select(index(0), length);
}

} // namespace flagtree::cpu
