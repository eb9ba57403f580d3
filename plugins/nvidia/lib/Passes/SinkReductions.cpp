#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_SINKREDUCTIONS
#include "Passes.h.inc"

/// With more elements in each thread, the cross-thread part of a reduction
/// costs little in comparison, and a loop-carried tile would take many
/// registers.
static constexpr int64_t kMostElements = 16;

namespace {
/// A loop-carried value that only accumulates a reduction of each iteration's
/// `tile`.
struct Accumulation {
  tt::ReduceOp reduction;
  Value tile;
};
} // namespace

static bool isIdempotent(Operation *combiner) {
  return isa<MaxNumFOp, MinNumFOp, MaximumFOp, MinimumFOp, MaxSIOp, MinSIOp,
             MaxUIOp, MinUIOp>(combiner);
}

/// Looks through operations that only repeat or reorder the elements of a value
/// that nothing else uses.
template <typename... Ops> static Value skip(Value value) {
  while (value.hasOneUse() && isa_and_present<Ops...>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The other operand of `op`, if one is `carried`. Otherwise null.
static Value findOther(Operation *op, Operation *combiner, Value carried) {
  if (op && op->getName() == combiner->getName() && op->hasOneUse())
    for (int side : {0, 1})
      if (skip<tt::SplatOp>(op->getOperand(side)) == carried)
        return op->getOperand(1 - side);
  return {};
}

static Operation *getCombiner(Value reduced) {
  auto reduction = reduced.getDefiningOp<tt::ReduceOp>();
  // If the result is a tile, Triton itself moves most of the reduction out of
  // the loop.
  if (!reduction || !reduced.hasOneUse() || isTile(reduced))
    return nullptr;
  Operation *combiner = getOnlyOperation(reduction.getCombiner().front());
  bool isSum = isa_and_present<AddIOp>(combiner) ||
               (isa_and_present<AddFOp>(combiner) &&
                getElementBits(reduced.getType()) >= 32);
  return isSum || (combiner && isIdempotent(combiner)) ? combiner : nullptr;
}

static std::optional<Accumulation> match(Value carried, Value next) {
  Operation *last = next.getDefiningOp();
  if (!last || !carried.hasOneUse() ||
      last->getBlock() != carried.getParentBlock())
    return std::nullopt;
  // max(maximum(tile, carried))
  if (Operation *combiner = getCombiner(next)) {
    Value tile =
        findOther(skip<tt::ReshapeOp>(last->getOperand(0)).getDefiningOp(),
                  combiner, carried);
    if (tile && isIdempotent(combiner))
      return Accumulation{cast<tt::ReduceOp>(last), tile};
    return std::nullopt;
  }
  // carried + sum(tile)
  for (Value operand : last->getOperands()) {
    Value reduced = skip<tt::SplatOp>(operand);
    Operation *combiner = getCombiner(reduced);
    if (combiner && findOther(last, combiner, carried) == operand &&
        carried.getType() == next.getType() &&
        reduced.getParentBlock() == last->getBlock()) {
      auto reduction = reduced.getDefiningOp<tt::ReduceOp>();
      return Accumulation{reduction,
                          skip<tt::ReshapeOp>(reduction->getOperand(0))};
    }
  }
  return std::nullopt;
}

/// The identity element of `combiner`.
static Value createNeutral(Builder &b, Operation *combiner, Type type) {
  // It is -0.0 for a sum, and NaN for `maxnumf`.
  if (isa<MaxNumFOp, MinNumFOp>(combiner))
    return Expr::constant(b, type, std::numeric_limits<double>::quiet_NaN());
  if (isa<AddFOp>(combiner))
    return Expr::constant(b, type, -0.0);
  return ConstantOp::create(
      b, DenseElementsAttr::get(cast<ShapedType>(type),
                                Attribute(*getNeutralElement(combiner))));
}

static void sink(scf::ForOp loop, unsigned index, Accumulation found) {
  Builder b(found.reduction.getLoc(), loop);
  Operation *combiner = &found.reduction.getCombiner().front().front();
  auto combine = [&](Value x, Value y) {
    return b
        .create(OperationState(b.getLoc(), combiner->getName(), {x, y},
                               x.getType(), combiner->getAttrs()))
        ->getResult(0);
  };
  Type type = found.tile.getType();
  Value initial = loop.getInitArgs()[index], result = loop.getResult(index);
  Value carried = loop.getRegionIterArg(index);
  carried.replaceAllUsesWith(initial);
  loop.getInitArgsMutable()[index].set(createNeutral(b, combiner, type));
  carried.setType(type);
  Operation *yield = loop.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  yield->setOperand(index, combine(carried, found.tile));

  SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
  result.setType(type);
  b.setInsertionPointAfter(loop);
  Type reducedType = found.reduction->getOperand(0).getType();
  Value lanes = type == reducedType
                    ? result
                    : Value(tt::ReshapeOp::create(b, reducedType, result));
  Operation *reduction = b.clone(*found.reduction);
  reduction->setOperand(0, lanes);
  Value total = reduction->getResult(0);
  if (total.getType() != initial.getType())
    total = tt::SplatOp::create(b, initial.getType(), total);
  total = combine(initial, total);
  for (OpOperand *use : uses)
    use->set(total);
  remarkDone(b.getLoc(), "reductions",
             "the tile is reduced once, after the loop");
  recordRewrite(loop, "reductions");
}

namespace {
struct SinkReductions : impl::SinkReductionsBase<SinkReductions> {
  using Base::Base;

  void runOnOperation() override {
    rewriteEach<scf::ForOp>(getOperation(), [&](Builder &, scf::ForOp loop) {
      if (holdsScheduledCode(loop))
        return;
      for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs()))
        if (auto found = match(carried, loop.getYieldedValues()[index]);
            found && ShapedType::getNumElements(getShape(found->tile)) <=
                         kMostElements * threads)
          sink(loop, index, *found);
    });
    eraseDeadCode(getOperation());
  }
};
} // namespace
} // namespace flagtree::nvidia
