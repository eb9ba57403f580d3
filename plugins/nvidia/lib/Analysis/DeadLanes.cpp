#include "Analysis/DeadLanes.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

namespace {
/// A tile, and the dimension along which `index` selects its dead elements.
using Lanes = std::pair<Value, size_t>;

class Tracer {
public:
  Tracer(Value index, Value limit) : index(index), limit(limit) {}
  bool run(Lanes first);

private:
  bool follow(OpOperand &use, size_t dim);
  bool followYield(OpOperand &use, size_t dim);
  bool isMaskedOff(Value mask, size_t dim, int depth = 16) const;
  bool reach(Value tile, size_t dim) {
    reached.insert({tile, dim});
    return true;
  }

  Value index, limit;
  llvm::SetVector<Lanes> reached;
};
} // namespace

/// Looks through operations that only rearrange, or widen, a tile.
static Lanes findSource(Lanes lanes) {
  while (Operation *op = lanes.first.getDefiningOp()) {
    auto sources = getDimensionSources(op);
    if (sources && (*sources)[lanes.second] >= 0)
      lanes = {op->getOperand(0), (*sources)[lanes.second]};
    else if (isa<arith::ExtSIOp>(op))
      lanes.first = op->getOperand(0);
    else
      break;
  }
  return lanes;
}

static Value findScalar(Value value) {
  while (isa_and_present<tt::SplatOp, arith::ExtSIOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static bool areSameNumber(Value a, Value b) {
  APInt first, second;
  return findScalar(a) == findScalar(b) ||
         (matchPattern(a, m_ConstantInt(&first)) &&
          matchPattern(b, m_ConstantInt(&second)) &&
          first.getSExtValue() == second.getSExtValue());
}

/// Matches `scalar + arange(first, ...)` in any integer type, and returns
/// `scalar` and `first`.
static std::optional<std::pair<Value, int64_t>> matchLine(Value line) {
  if (auto sum = line.getDefiningOp<arith::AddIOp>())
    for (int side : {0, 1})
      if (auto range = findScalar(sum->getOperand(side))
                           .getDefiningOp<tt::MakeRangeOp>())
        if (Value scalar = findScalar(sum->getOperand(1 - side));
            !isTile(scalar))
          return std::pair(scalar, int64_t(range.getStart()));
  return std::nullopt;
}

static bool areSameLanes(Lanes a, Lanes b) {
  a = findSource(a), b = findSource(b);
  return a == b ||
         (matchLine(a.first) && matchLine(a.first) == matchLine(b.first));
}

bool Tracer::isMaskedOff(Value mask, size_t dim, int depth) const {
  if (!mask || depth == 0)
    return false;
  std::tie(mask, dim) = findSource({mask, dim});
  if (auto both = mask.getDefiningOp<arith::AndIOp>())
    return isMaskedOff(both.getLhs(), dim, depth - 1) ||
           isMaskedOff(both.getRhs(), dim, depth - 1);
  auto comparison = mask.getDefiningOp<arith::CmpIOp>();
  return comparison && comparison.getPredicate() == arith::CmpIPredicate::slt &&
         areSameLanes({comparison.getLhs(), dim}, {index, 0}) &&
         areSameNumber(comparison.getRhs(), limit);
}

bool Tracer::followYield(OpOperand &use, size_t dim) {
  Operation *parent = use.getOwner()->getParentOp();
  // Outside the iteration that computed them, `index` and `limit` have other
  // values.
  for (Value bound : {index, findScalar(limit)})
    if (parent->isAncestor(bound.getParentBlock()->getParentOp()))
      return false;
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    reach(loop.getRegionIterArg(use.getOperandNumber()), dim);
  return isa<scf::ForOp, scf::IfOp>(parent) &&
         reach(parent->getResult(use.getOperandNumber()), dim);
}

bool Tracer::follow(OpOperand &use, size_t dim) {
  Operation *op = use.getOwner();
  unsigned operand = use.getOperandNumber();
  if (auto store = dyn_cast<tt::StoreOp>(op))
    return operand == 1 && isMaskedOff(store.getMask(), dim);
  if (auto atomic = dyn_cast<tt::AtomicRMWOp>(op))
    return operand == 1 && isMaskedOff(atomic.getMask(), dim) &&
           op->use_empty();
  if (isa<scf::YieldOp>(op))
    return followYield(use, dim);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return reach(loop.getTiedLoopRegionIterArg(&use), dim) &&
           reach(loop.getTiedLoopResult(&use), dim);
  // A row of the left operand affects only that row of the result, and a column
  // of the right operand only that column.
  if (isa<tt::DotOp>(op))
    return getShape(use.get()).size() == 2 &&
           (operand == 2 || operand == dim) && reach(op->getResult(0), dim);
  if (auto sources = getDimensionSources(op)) {
    auto moved = llvm::find(*sources, int64_t(dim));
    return moved != sources->end() &&
           reach(op->getResult(0), moved - sources->begin());
  }
  auto call = dyn_cast<tt::ExternOp>(op);
  bool isPerLane =
      call ? op->getAttr("pure") == BoolAttr::get(op->getContext(), true)
           : op->hasTrait<OpTrait::Elementwise>() && isPure(op);
  return isPerLane && op->getNumResults() == 1 && reach(op->getResult(0), dim);
}

bool Tracer::run(Lanes first) {
  reached.insert(first);
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [tile, dim] = reached[next];
    for (OpOperand &use : tile.getUses())
      if (!follow(use, dim))
        return false;
  }
  return true;
}

bool areLanesDead(Value tile, size_t dim, Value index, Value limit) {
  return Tracer(index, limit).run({tile, dim});
}

} // namespace flagtree::nvidia
