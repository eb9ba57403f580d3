// Strided loads and stores. Loops never carry masks: they work directly on the
// part of a window that is whole vectors of contiguous memory, its *head*, and
// the rest goes through the tile's buffer: by masked vectors where it is short,
// and otherwise by the runtime.

#include "Emit/Emitter.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::cpu {

static constexpr int64_t kShortRowBytes = 512, kLongCopyBytes = 2048;

struct Emitter::Window {
  RankedTensorType type;
  Expr base, guard;
  SmallVector<Expr> strides, lower, upper;
  /// That of its buffer.
  Value end = {};
  /// Outside loops: the bytes to the next program's window.
  Value toNextProgram = {};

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

  Window transposeMatrix() const {
    return {type.clone({type.getDimSize(1), type.getDimSize(0)}),
            base,
            guard,
            {strides[1], strides[0]},
            {lower[1], lower[0]},
            {upper[1], upper[0]}};
  }

  /// Returns true if `access` has remarked that its rows may be strided.
  bool remarkIfStrided(Operation *access) const {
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
    Values steps(ArrayRef<Expr>{strides});
    steps[laneDim()] = base.like(1);
    return {toPointer(base.getBuilder(), base), steps, length,
            /*isSequential=*/true, findNextTile()};
  }

  /// The processor does not follow many short rows by itself. Unless the next
  /// program tells, the next tile is likely below this one where rows lie close
  /// together, as the halves of attention heads, and otherwise beside it. Null
  /// except for a matrix.
  Value findNextTile() const {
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
  Value getAddress(const Point &point) const {
    Builder &b = base.getBuilder();
    Expr offset(b, point.indices[laneDim()]);
    for (int dim = 0; dim < laneDim(); ++dim)
      offset = offset + strides[dim] * point.indices[dim];
    return toPointer(b, base + offset * getElementBytes(type));
  }

  /// Which lanes of `point` come before the end of a row.
  Value findInRow(const Point &point) const {
    Builder &b = base.getBuilder();
    Value column = point.indices[laneDim()];
    // LLVM would not move `hide` out of a loop down the column.
    OpBuilder::InsertionGuard guard(b);
    if (isa<BlockArgument>(column) && column.getParentBlock() != b.getBlock())
      b.setInsertionPoint(column.getParentBlock()->findAncestorOpInBlock(
          *b.getBlock()->getParentOp()));
    Value steps = arith::ConstantOp::create(
        b,
        b.getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(point.lanes))));
    return Expr(b, steps) <
           spread(b, hide((upper[laneDim()] - column).to(b.getI32Type())),
                  point.lanes);
  }

  /// Which lanes of `point` are inside. Rows must not start after it.
  Value findInside(const Point &point) const {
    Builder &b = base.getBuilder();
    Expr hasRow = boolean(b, true);
    for (int dim = 0; dim < laneDim(); ++dim) {
      Expr row(b, point.indices[dim]);
      hasRow = hasRow & (lower[dim] <= row) & (row < upper[dim]);
    }
    return Expr(b, findInRow(point)) & spread(b, hasRow, point.lanes);
  }

  Value readEdge(const Point &point, Value padding) const {
    Builder &b = base.getBuilder();
    Value address = getAddress(point), inside = findInside(point);
    if (Value distance = findNextTile())
      prefetch(b, address, distance, point.lanes * getElementBytes(type),
               /*isWrite=*/false);
    padding = spread(b, padding, point.lanes);
    return LLVM::MaskedLoadOp::create(b, padding.getType(), address, inside,
                                      padding, /*alignment=*/1);
  }

  /// Describes the window to the runtime, as a `WindowRecord`.
  Value record(Expr padding, Value place = {}) const {
    Values words{place ? place : base.like(0), base,
                 base.like(getElementBytes(type)), padding,
                 base.like(laneDim() + 1)};
    for (int dim = 0; dim <= laneDim(); ++dim)
      words.append({end ? end : base.like(type.getDimSize(dim)), strides[dim],
                    lower[dim], upper[dim]});
    return createRecord(base.getBuilder(), words);
  }
};

template <typename Op> Emitter::Window Emitter::getWindow(Op op, Value tile) {
  auto lookup = [&](ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return scalar(value); });
  };
  Window window{cast<RankedTensorType>(tile.getType()),
                scalar(op.getBase()),
                scalar(op.getGuard()),
                lookup(op.getStrides()),
                lookup(op.getLower()),
                lookup(op.getUpper())};
  if (window.type.getRank() == 2 &&
      !op->template getParentOfType<LoopLikeOpInterface>())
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

void Emitter::emitStore(tile::StoreOp op) {
  Value tile = op.getValue();
  Window window = getWindow(op, tile);
  if (lastSharing)
    callRuntime(b, "forget_packed", window.record(index(0)));

  // The loops cover only the window, widened to whole vectors.
  ArrayRef<int64_t> shape = getShape(tile);
  SmallVector<Expr> lower, upper;
  for (auto [from, to, size] :
       llvm::zip_equal(window.lower, window.upper, shape)) {
    lower.push_back(window.guard.select(from, index(0)));
    upper.push_back(window.guard.select(to, index(size)));
  }
  int dim = window.laneDim();
  int64_t lanes = chooseLanes(window.rowSize(), machine.loopLanes());
  if (!window.remarkIfStrided(op) && lanes > 1)
    remarkDone(
        op.getLoc(), "vectors",
        "the store's rows are contiguous, and are computed and written " +
            Twine(lanes) + " elements at a time");
  Expr isDirect =
      window.hasContiguousRows() & ((lower[dim] & (lanes - 1)) == 0);
  Expr direct = isDirect.select(upper[dim] & -lanes, index(0));
  lower[dim] = lower[dim] & -lanes;

  // The C library's copy does not first read the cache lines that it
  // overwrites.
  if (std::optional<View::Head> source = views.lookup(tile).head;
      source && shape.size() == 1 &&
      shape[0] * getElementBytes(tile.getType()) >= kLongCopyBytes) {
    Expr count = (lower[0] == 0).select(direct.min(source->length), index(0));
    createIf(b, count > 0, [&] {
      callRuntime(b, "memmove",
                  {toPointer(b, window.base), source->data,
                   count * getElementBytes(tile.getType())});
    });
    lower[0] = lower[0].max(count);
  }

  View buffer = View::allocate(b, tile.getType()), target = buffer;
  target.head = window.getHead(direct);
  forEachVector(
      shape,
      [&](const Point &point) {
        target.write(b, point, Elements(*this).at(tile, point));
      },
      lower, upper);

  Expr isLeft = window.guard & (direct < upper[dim]);
  // With AVX2, AMD's masked store is slower than a few narrow ones.
  bool isMasked = machine.masks(getElementBits(window.type)) &&
                  (shape.size() == 1 || machine.vectorBytes == 64);
  if (lanes > 1 && (isMasked || shape.size() > 1)) {
    Expr isEdge = isLeft & isDirect & (window.lower[dim] <= direct);
    Expr count = upper[dim] - direct;
    lower[dim] = direct;
    upper[dim] = direct + lanes;
    auto writeEdge = [&](const Point &point) {
      Value address = window.getAddress(point);
      if (Value distance = window.findNextTile())
        prefetch(b, address, distance,
                 point.lanes * getElementBytes(window.type), /*isWrite=*/true);
      if (isMasked) {
        LLVM::MaskedStoreOp::create(b, buffer.read(b, point), address,
                                    window.findInRow(point),
                                    /*alignment=*/1);
        return;
      }
      for (int64_t width = lanes / 2; width > 0; width /= 2)
        createIf(b, (count & width) != 0, [&] {
          Point piece(point.indices, dim, width);
          piece.indices[dim] = direct + (count & -(2 * width));
          storeTo(b, window.getAddress(piece), buffer.read(b, piece));
        });
    };
    createIf(b, isEdge, [&] { forEachVector(shape, writeEdge, lower, upper); });
    isLeft = isLeft & !isEdge;
  }
  createIf(b, isLeft, [&] {
    callRuntime(b, "write_window",
                {window.record(index(0)), buffer.data, direct});
  });
  if (!op.getFallback().empty())
    createIf(b, !window.guard, [&] {
      views[op.getFallback().getArgument(0)] = buffer;
      emitBlock(op.getFallback().front());
    });
}

} // namespace flagtree::cpu
