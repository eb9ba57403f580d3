#include "Runs.h"

using namespace mlir;

namespace flagtree {

/// Beyond this, the vector unit computes a tile faster than it can be traced.
static constexpr unsigned kMaxDepth = 48;

/// Whether the operands of a tile's operation still give its elements at any
/// later point where the tile is used.
static bool canTrace(Value tile) {
  Operation *op = tile.getDefiningOp();
  return op && isSliceable(op) &&
         (isRecomputed(op) ||
          llvm::all_of(op->getOperands(), [](Value operand) {
            return !isRecomputed(operand) ||
                   operand.getDefiningOp()->hasAttr(kFromIndicesAttr);
          }));
}

Lane RunTracer::trace(Value tile, ValueRange indices, int dim) {
  if (!isTile(tile))
    return {read(tile, {})};
  if (dim >= 0 && getShape(tile)[dim] == 1)
    dim = -1;
  SmallVector<const void *> key{tile.getAsOpaquePointer(),
                                reinterpret_cast<const void *>(intptr_t(dim))};
  for (auto [index, size] : llvm::zip_equal(indices, getShape(tile)))
    key.push_back(size == 1 ? nullptr : index.getAsOpaquePointer());
  if (auto found = known.find(key); found != known.end())
    return found->second;
  std::optional<Lane> lane;
  if (depth < kMaxDepth && canTrace(tile)) {
    ++depth;
    lane = traceOperation(tile, indices, dim);
    --depth;
  }
  if (!lane) {
    irregular |= dim >= 0;
    lane = {read(tile, indices)};
  }
  return known[key] = *lane;
}

std::optional<Lane> RunTracer::traceOperation(Value tile, ValueRange indices,
                                              int dim) {
  Operation *op = tile.getDefiningOp();
  if (SplatElementsAttr splat; matchPattern(tile, m_Constant(&splat)))
    return Lane{arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>())};
  if (isa<tensor::SplatOp>(op))
    return trace(op->getOperand(0), {}, -1);
  if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
    bool isRange =
        generic.getInputs().empty() && op->getNumResults() == 1 &&
        llvm::all_of(
            generic.getBody()->without_terminator(), [](Operation &step) {
              return isa<linalg::IndexOp, arith::IndexCastOp, arith::AddIOp>(
                  step);
            });
    return isRange ? std::optional(traceRange(*generic.getBody(), indices, dim))
                   : std::nullopt;
  }
  if (op->hasTrait<OpTrait::Elementwise>()) {
    if (llvm::any_of(op->getOperands(), isFloat))
      return std::nullopt;
    SmallVector<Lane> operands;
    for (Value operand : op->getOperands())
      operands.push_back(trace(operand, indices, dim));
    return apply(tile, operands);
  }
  if (!isa<linalg::TransposeOp, linalg::BroadcastOp>(op) && !isSqueeze(op))
    return std::nullopt;
  Values moved;
  int movedDim = -1;
  Shape dims = *findOperandDims(op);
  for (int64_t from : dims) {
    if (from >= 0 && from == dim)
      movedDim = moved.size();
    moved.push_back(from < 0 ? i64(b, 0) : indices[from]);
  }
  return trace(op->getOperand(0), moved, movedDim);
}

Lane RunTracer::traceRange(Block &body, ValueRange indices, int dim) {
  DenseMap<Value, Lane> lanes;
  auto lookUp = [&](Value value) {
    return lanes.contains(value) ? lanes[value] : trace(value, {}, -1);
  };
  for (Operation &step : body.without_terminator()) {
    Lane lane;
    if (auto index = dyn_cast<linalg::IndexOp>(step)) {
      lane = {indices[index.getDim()],
              int(index.getDim()) == dim ? i64(b, 1) : Value()};
    } else if (isa<arith::IndexCastOp>(step)) {
      lane = lookUp(step.getOperand(0));
      for (Value *part : {&lane.value, &lane.slope})
        if (*part)
          *part = Expr(b, *part).to(step.getResult(0).getType());
    } else {
      lane = apply(step.getResult(0),
                   llvm::map_to_vector(step.getOperands(), lookUp));
    }
    lanes[step.getResult(0)] = lane;
  }
  return lookUp(body.back().getOperand(0));
}

Lane RunTracer::apply(Value result, ArrayRef<Lane> operands) {
  Operation *op = result.getDefiningOp();
  Values scalars = llvm::map_to_vector(
      operands, [](const Lane &lane) { return lane.value; });
  Value value = cloneOnto(b, op, scalars, [](Type element) {
    return element;
  })[cast<OpResult>(result).getResultNumber()];
  if (llvm::none_of(operands, [](const Lane &lane) { return lane.slope; }))
    return {value};
  std::optional<Value> slope = getSlope(op, operands, {b, value});
  irregular |= !slope;
  return {value, slope.value_or(Value())};
}

void RunTracer::limit(Expr slope, Expr up, Expr down) {
  Expr pace = (slope > 0).select(slope, -slope);
  Expr room = (slope > 0).select(up, down).call<arith::DivUIOp>(
      pace.call<arith::MaxUIOp>(1));
  steps = (slope == 0).select(steps, steps.call<arith::MinUIOp>(room));
}

RunTracer::Line RunTracer::widen(Lane lane, bool isSigned) {
  Expr narrow(b, lane.value);
  Type wide = b.getI64Type();
  Line line{isSigned ? narrow.to(wide) : narrow.unsignedTo(wide),
            lane.slope ? Expr(b, lane.slope).to(wide) : i64(b, 0)};
  if (!lane.slope)
    return line;
  unsigned bits = getElementBits(narrow.getType());
  limit(line.slope,
        i64(b, isSigned ? llvm::maxIntN(bits) : llvm::maxUIntN(bits)) -
            line.start,
        line.start - (isSigned ? llvm::minIntN(bits) : 0));
  // The difference of two slopes must not wrap either.
  if (constexpr int64_t kSteepest = int64_t(1) << 61; bits == 64)
    steps = ((line.slope > -kSteepest) & (line.slope < kSteepest))
                .select(steps, i64(b, 0));
  return line;
}

void RunTracer::keepOrder(Lane lhs, Lane rhs, bool isSigned, bool isStrict) {
  Line left = widen(lhs, isSigned), right = widen(rhs, isSigned);
  auto less = [&](Expr x, Expr y) {
    return isSigned ? x < y : x.unsignedLess(y);
  };
  Expr holds =
      isStrict ? less(left.start, right.start) : !less(right.start, left.start);
  Expr gap = right.start - left.start, endless = i64(b, -1);
  limit(left.slope - right.slope, holds.select(gap - int(isStrict), endless),
        holds.select(endless, -gap - int(!isStrict)));
}

void RunTracer::keepQuotient(Lane lane, Expr divisor, bool isSigned) {
  Line line = widen(lane, isSigned);
  Expr isNegative = isSigned ? line.start < 0 : boolean(b, false);
  Expr size = divisor.call<arith::MaxUIOp>(1);
  Expr inward =
      isNegative.select(-line.start, line.start).call<arith::RemUIOp>(size);
  Expr outward = size - 1 - inward;
  limit(line.slope, isNegative.select(inward, outward),
        isNegative.select(outward, inward));
}

std::optional<Value> RunTracer::getSlope(Operation *op, ArrayRef<Lane> operands,
                                         Expr value) {
  using namespace arith;
  auto slope = [&](unsigned i) {
    Expr start(b, operands[i].value);
    return start.like(operands[i].slope ? operands[i].slope : start.like(0));
  };
  if (!value.getType().isInteger() ||
      (value.getType().isInteger(1) && !isa<CmpIOp>(op)))
    return std::nullopt;
  if (isa<TruncIOp>(op))
    return slope(0).to(value.getType());
  if (isa<ExtSIOp, ExtUIOp>(op))
    return widen(operands[0], isa<ExtSIOp>(op)).slope.to(value.getType());
  if (isa<SelectOp>(op))
    return Expr(b, operands[0].value).select(slope(1), slope(2));
  if (operands.size() != 2)
    return std::nullopt;
  Lane lhs = operands[0], rhs = operands[1];
  if (isa<AddIOp, SubIOp>(op))
    return isa<AddIOp>(op) ? slope(0) + slope(1) : slope(0) - slope(1);
  if (isa<MulIOp>(op) && !(lhs.slope && rhs.slope))
    return lhs.slope ? slope(0) * rhs.value : slope(1) * lhs.value;
  if (isa<MinSIOp, MaxSIOp, MinUIOp, MaxUIOp>(op)) {
    bool isSigned = isa<MinSIOp, MaxSIOp>(op),
         isMin = isa<MinSIOp, MinUIOp>(op);
    keepOrder(isMin ? lhs : rhs, isMin ? rhs : lhs, isSigned,
              /*isStrict=*/false);
    return (value == lhs.value).select(slope(0), slope(1));
  }
  if (auto comparison = dyn_cast<CmpIOp>(op)) {
    using P = CmpIPredicate;
    auto is = [&](std::initializer_list<P> some) {
      return llvm::is_contained(some, comparison.getPredicate());
    };
    bool isSigned = !is({P::ult, P::ule, P::ugt, P::uge});
    if (!is({P::sle, P::ule, P::sgt, P::ugt}))
      keepOrder(lhs, rhs, isSigned, /*isStrict=*/true);
    if (!is({P::slt, P::ult, P::sge, P::uge}))
      keepOrder(lhs, rhs, isSigned, /*isStrict=*/false);
    return Value();
  }
  if (rhs.slope)
    return std::nullopt;
  Expr operand(b, rhs.value);
  if (isa<DivSIOp, RemSIOp, DivUIOp, RemUIOp>(op)) {
    bool isSigned = isa<DivSIOp, RemSIOp>(op);
    Expr divisor = widen(rhs, isSigned).start;
    keepQuotient(lhs, isSigned ? divisor.max(-divisor) : divisor, isSigned);
    return isa<RemSIOp, RemUIOp>(op) ? lhs.slope : Value();
  }
  std::optional<int64_t> number = operand.getConstant();
  if (!number)
    return std::nullopt;
  if (isa<AndIOp>(op) && *number > 0 && llvm::isMask_64(*number)) {
    keepQuotient(lhs, i64(b, uint64_t(*number) + 1), /*isSigned=*/false);
    return lhs.slope;
  }
  if (!isa<ShLIOp, ShRSIOp, ShRUIOp>(op) ||
      uint64_t(*number) >= getElementBits(value.getType()))
    return std::nullopt;
  if (isa<ShLIOp>(op))
    return slope(0) << operand;
  keepQuotient(lhs, i64(b, uint64_t(1) << *number), /*isSigned=*/false);
  return Value();
}

} // namespace flagtree
