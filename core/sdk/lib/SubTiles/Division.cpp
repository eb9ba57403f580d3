#include "flagtree/SubTiles/Division.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/SubTiles/Costs.h"

using namespace mlir;

namespace flagtree {

Operation *findIndivisible(Operation *kernel) {
  Operation *found = nullptr;
  kernel->walk([&](Operation *op) {
    auto gather = dyn_cast<tile::GatherOp>(op);
    if (!found && (isa<tile::AtomicOp, tile::ClockOp>(op) ||
                   (gather && gather.getIsVolatile())))
      found = op;
  });
  return found;
}

static int findPosition(ArrayRef<int64_t> dims, int axis) {
  const int64_t *found = llvm::find(dims, axis);
  return axis < 0 || found == dims.end() ? Division::kWhole
                                         : found - dims.begin();
}

/// A tile and its transpose prefer the same halves.
static int getPreferredAxis(Value value) {
  constexpr int64_t kLeastSide = 16;
  Operation *op = value.getDefiningOp();
  if (op && (isa<linalg::TransposeOp>(op) || isSqueeze(op))) {
    int axis = getPreferredAxis(op->getOperand(0));
    return axis < 0 ? axis : (*findOperandDims(op))[axis];
  }
  for (auto [axis, size] : llvm::enumerate(getShape(value)))
    if (size >= kLeastSide)
      return axis;
  return Division::kWhole;
}

/// Whether `passOn` decides what `op` needs of its operands.
static bool passesRequests(Operation *op) {
  if (isa<scf::YieldOp>(op))
    op = op->getParentOp();
  return (isSliceable(op) && !isInterleaving(op)) ||
         isa<scf::ForOp, scf::IfOp, tile::ReduceOp, tile::BufferOp,
             tile::WriteOp, tile::ReadOp, tile::ProtectOp>(op);
}

Division::Division(Block &kernel) {
  kernel.walk([&](Operation *op) { start(op); });
  auto settle = [&] {
    while (!changed.empty()) {
      Value value = changed.pop_back_val();
      passOn(value, axes.at(value));
    }
  };
  settle();
  // A tile that nothing asks for is still computed, and whole.
  kernel.walk([&](Operation *op) {
    for (Value result : op->getResults())
      if (!axes.contains(result))
        request(result, kWhole);
    settle();
  });
}

void Division::start(Operation *op) {
  if (passesRequests(op))
    return;
  auto halve = [&](Value value) { request(value, getPreferredAxis(value)); };
  if (isDot(op)) {
    llvm::for_each(op->getOperands().take_front(2), halve);
  } else if (auto store = dyn_cast<tile::StoreOp>(op)) {
    halve(store.getValue());
  } else if (auto scatter = dyn_cast<tile::ScatterOp>(op)) {
    request(op->getOperands().take_front(2), kWhole);
    halve(scatter.getValue());
  } else {
    request(op->getOperands(), kWhole);
    if (!isa<tile::LoadOp, tile::GatherOp>(op))
      request(op->getResults(), kWhole);
  }
}

void Division::request(ValueRange values, int axis) {
  for (Value value : values) {
    bool isSplittable = isTile(value) || value.getDefiningOp<tile::BufferOp>();
    auto [entry, isNew] = axes.try_emplace(value, isSplittable ? axis : kWhole);
    if (!isNew && (entry->second == axis || entry->second == kWhole))
      continue;
    if (!isNew)
      entry->second = kWhole;
    changed.push_back(value);
  }
}

void Division::passOn(Value value, int axis) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
    if (loop && argument != loop.getInductionVar())
      request(loop.getTiedLoopResult(argument), axis);
    else
      axes[value] = kWhole;
    return;
  }
  Operation *op = value.getDefiningOp();
  unsigned index = cast<OpResult>(value).getResultNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return request({loop.getRegionIterArg(index), loop.getInitArgs()[index],
                    loop.getYieldedValues()[index]},
                   axis);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return request({branch.thenYield().getOperand(index),
                    branch.elseYield().getOperand(index)},
                   axis);
  if (auto read = dyn_cast<tile::ReadOp>(op))
    return request(read.getBuffer(), axis);
  if (isa<tile::BufferOp>(op)) {
    for (Operation *user : value.getUsers())
      request(isa<tile::WriteOp>(user) ? user->getOperand(0)
                                       : user->getResult(0),
              axis);
    return;
  }
  if (!passesRequests(op))
    return;
  request(op->getResults(), axis);
  if (auto reduce = dyn_cast<tile::ReduceOp>(op))
    return request(reduce.getInputs(), axis + (axis >= int(reduce.getAxis())));
  if (auto dims = findOperandDims(op))
    return request(op->getOperand(0), findPosition(*dims, axis));
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return request(op->getOperands(), axis);
  for (OpOperand *input : generic.getDpsInputOperands()) {
    SmallVector<int64_t> dims;
    for (AffineExpr at : generic.getMatchingIndexingMap(input).getResults()) {
      auto dim = dyn_cast<AffineDimExpr>(at);
      dims.push_back(dim ? int64_t(dim.getPosition()) : -1);
    }
    request(input->get(), findPosition(dims, axis));
  }
}

} // namespace flagtree
