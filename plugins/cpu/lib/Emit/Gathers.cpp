// Accesses with an address for each lane. Rows that turn out to be contiguous,
// as those that an index has picked, move as vectors.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {

void remarkLaneByLane(Operation *access) {
  if (isTile(access->getOperand(0)) && !isInFallback(access))
    remarkDeclined(access->getLoc(), "vectors",
                   "the " + describeAccess(access) +
                       " goes one element at a time");
}

static std::optional<Rows> chooseRows(Operation *access, Value tile) {
  if (getElementBits(tile.getType()) < 8)
    return std::nullopt;
  std::optional<Rows> rows =
      findRows(access->getOperand(0), getElementBytes(tile.getType()));
  if (!rows)
    return std::nullopt;
  // Only a loaded matrix is transposed.
  bool isColumn = rows->dim != getLaneDim(getShape(tile));
  if (isWrite(access) ? isColumn || rows->isFlat
                      : isColumn && getShape(tile).size() != 2)
    return std::nullopt;
  if (!isInFallback(access))
    remarkDone(access->getLoc(), "vectors",
               "the " + describeAccess(access) +
                   (rows->isFlat
                        ? " reads once for a vector that repeats an element"
                    : isColumn ? " moves each contiguous column as vectors"
                               : " moves each contiguous row as vectors"));
  return rows;
}

void Emitter::forEachRun(
    Operation *access, const Rows &rows,
    function_ref<void(const Point &, Value, Value)> moveVector,
    function_ref<void(const Point &)> moveLane,
    function_ref<void(const Point &)> skipVector) {
  Value addresses = access->getOperand(0), mask = access->getOperand(1);
  int64_t bytes = getElementBytes(access->getOperand(2).getType()),
          step = rows.isFlat ? 0 : bytes;
  SmallVector<int64_t> others(getShape(addresses));
  int64_t size = std::exchange(others[rows.dim], 1),
          lanes = chooseLanes(rows.length, machine.loopLanes());
  auto branch = [&](Value condition, function_ref<void()> ifTrue,
                    function_ref<void()> ifFalse) {
    createIf(
        b, condition, {}, [&] { return ifTrue(), Values(); },
        [&] { return ifFalse(), Values(); });
  };
  forEachPoint(others, 1, [&](const Point &row) {
    auto at = [&](Value position, int64_t width) {
      Point point(row.indices, rows.dim, width);
      point.indices[rows.dim] = position;
      return point;
    };
    // The first address of a stretch, and whether the others follow from it.
    auto examine = [&](Expr start, int64_t count) {
      Elements ends(*this);
      Point first = at(start, 1), second = at(start + 1, 1),
            last = at(start + (count - 1), 1);
      Expr address(b, ends.at(addresses, first)), holds = boolean(b, true);
      for (const Division &division : rows.divisions) {
        // Every dimension of its tile is one of the addresses', or has size 1.
        Point own(llvm::map_to_vector(division.dims,
                                      [&](int source) -> Value {
                                        return source < 0
                                                   ? index(0)
                                                   : first.indices[source];
                                      }),
                  -1, 1);
        Expr dividend(b, ends.at(division.op->getOperand(0), own)),
            divisor(b, ends.at(division.op->getOperand(1), own));
        holds = holds & (dividend >= 0) & (divisor >= count) &
                (dividend + (count - 1) >= 0) &
                (dividend % divisor <= divisor - count);
      }
      if (!rows.isFlat && !rows.isStepKnown)
        holds = holds & (Expr(b, ends.at(addresses, second)) - address == step);
      if (!rows.isFlat)
        holds = holds & (Expr(b, ends.at(addresses, last)) - address ==
                         (count - 1) * step);
      return std::pair(address, holds);
    };
    auto moveOne = [&](Expr start, Expr address, Expr isVector) {
      Point point = at(start, lanes);
      Value active = Elements(*this).at(mask, point);
      bool isMasked =
          getLanes(active) > 1 && machine.masks(8 * bytes) && !rows.isFlat;
      auto fold = [&](vector::CombiningKind kind) -> Value {
        return getLanes(active) == 1
                   ? active
                   : vector::ReductionOp::create(b, kind, active);
      };
      if (!isMasked)
        isVector = isVector & fold(vector::CombiningKind::AND);
      branch(
          isVector,
          [&] {
            Value lanesMask = isMasked ? active : Value();
            if (isMasked && machine.vectorBytes == 32)
              lanesMask =
                  Expr(b, active) | spread(b, hide(i32(b, 0)) != 0, lanes);
            moveVector(point, toPointer(b, address), lanesMask);
          },
          [&] {
            branch(
                fold(vector::CombiningKind::OR),
                [&] {
                  createLoop(start, start + lanes, 1,
                             [&](Expr i) { moveLane(at(i, 1)); });
                },
                [&] { skipVector(point); });
          });
    };
    int64_t stretch =
        rows.divisions.empty() ? size : std::max(rows.stretch, lanes);
    createLoop(index(0), index(size), stretch, [&](Expr start) {
      std::pair found = examine(start, stretch);
      createLoop(index(0), index(stretch), lanes, [&](Expr i) {
        moveOne(start + i, found.first + i * step, found.second);
      });
    });
  });
}

Value Emitter::gatherLanes(tile::GatherOp op, const Point &point) {
  Elements elements(*this);
  Type element = getElementTypeOrSelf(op.getType());
  Value addresses = elements.allLanesAt(op.getAddresses(), point),
        mask = elements.at(op.getMask(), point),
        other = elements.at(op.getOther(), point);
  if (point.lanes == 1) {
    auto load = [&] {
      Value value = loadFrom(b, addresses, element);
      if (auto access = value.getDefiningOp<LLVM::LoadOp>())
        access.setVolatile_(op.getIsVolatile());
      return Values{value};
    };
    return createIf(b, mask, element, load, [&] { return Values{other}; })[0];
  }
  // Masked-off lanes read the tile's own buffer, so that no lane needs a
  // branch.
  Value spare = LLVM::PtrToIntOp::create(b, b.getI64Type(), views.at(op).data);
  addresses = Expr(b, mask).select(addresses, spread(b, spare, point.lanes));
  Values lanes;
  for (int64_t lane = 0; lane < point.lanes; ++lane)
    lanes.push_back(loadFrom(
        b, b.createOrFold<vector::ExtractOp>(addresses, lane), element));
  Value loaded = vector::FromElementsOp::create(
      b, getLanesType(element, point.lanes), lanes);
  return Expr(b, mask).select(loaded, spread(b, other, point.lanes));
}

void Emitter::gatherRows(tile::GatherOp op, const Rows &rows) {
  ArrayRef<int64_t> shape = getShape(op);
  Type element = getElementTypeOrSelf(op.getType());
  bool isTransposed = rows.dim != getLaneDim(shape);
  View buffer =
      isTransposed
          ? View::allocate(b,
                           RankedTensorType::get({shape[1], shape[0]}, element))
          : define(op);
  auto write = [&](const Point &point, Value value) {
    buffer.write(b,
                 isTransposed ? Point({point.indices[1], point.indices[0]}, 1,
                                      point.lanes)
                              : point,
                 value);
  };
  Value advance;
  if (op->getParentOfType<LoopLikeOpInterface>() && !rows.isFlat) {
    Point corner(Values(shape.size(), index(0)), -1, 1);
    advance =
        trackSteadyAdvance({b, Elements(*this).at(op.getAddresses(), corner)});
  }
  auto readVector = [&](const Point &point, Value address, Value mask) {
    Type type = getLanesType(element, rows.isFlat ? 1 : point.lanes);
    if (advance)
      prefetch(b, address, advance, point.lanes * getElementBytes(op.getType()),
               /*isWrite=*/false);
    write(point, !mask ? loadFrom(b, address, type)
                       : LLVM::MaskedLoadOp::create(
                             b, type, address, mask,
                             Elements(*this).allLanesAt(op.getOther(), point),
                             /*alignment=*/1));
  };
  forEachRun(
      op, rows, readVector,
      [&](const Point &point) { write(point, gatherLanes(op, point)); },
      [&](const Point &point) {
        write(point, Elements(*this).at(op.getOther(), point));
      });
  if (!isTransposed)
    return;
  if (isReadAsFactor(op))
    factors[op] = {buffer.data, index(1), index(shape[0])};
  else
    transposeMatrix(buffer, define(op));
}

void Emitter::emitGather(tile::GatherOp op) {
  bool isVolatile = op.getIsVolatile();
  if (std::optional<Rows> rows = isVolatile ? std::nullopt : chooseRows(op, op))
    return gatherRows(op, *rows);
  if (isTile(op))
    define(op);
  // A fallback is rarely run, so it is kept short.
  constexpr int64_t kGatherLanes = 8;
  int64_t lanes =
      isVolatile || isInFallback(op) || !isTile(op) ? 1 : kGatherLanes;
  if (lanes == 1)
    remarkLaneByLane(op);
  else
    remarkDeclined(op.getLoc(), "vectors",
                   "the load computes its addresses as vectors, but reads one "
                   "element at a time");
  if (isVolatile)
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::seq_cst);
  forEachPoint(getShape(op), lanes, [&](const Point &point) {
    if (lanes > 1)
      markShared(point, getShape(op));
    assign(op, point, gatherLanes(op, point));
  });
  if (isVolatile)
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acquire);
}

void Emitter::emitScatter(tile::ScatterOp op) {
  auto writeLane = [&](const Point &point) {
    Elements elements(*this);
    createIf(b, elements.at(op.getMask(), point), [&] {
      storeTo(b, elements.at(op.getAddresses(), point),
              elements.at(op.getValue(), point));
    });
  };
  auto writeVector = [&](const Point &point, Value address, Value mask) {
    Value value = Elements(*this).allLanesAt(op.getValue(), point);
    if (mask)
      LLVM::MaskedStoreOp::create(b, value, address, mask, /*alignment=*/1);
    else
      storeTo(b, address, value);
  };
  if (std::optional<Rows> rows = chooseRows(op, op.getValue()))
    return forEachRun(op, *rows, writeVector, writeLane, [](const Point &) {});
  remarkLaneByLane(op);
  forEachPoint(getShape(op.getValue()), 1, writeLane);
}

} // namespace flagtree::cpu
