#include "Emit/Pointers.h"

using namespace mlir;

namespace flagtree::rpu {

static bool isAddress(OpOperand &use) {
  Operation *op = use.getOwner();
  return isa<tile::LoadOp, tile::StoreOp>(op)
             ? use.getOperandNumber() == 1
             : isa<tile::GatherOp, tile::ScatterOp, tile::AtomicOp>(op) &&
                   use.getOperandNumber() == 0;
}

/// The values that are pointers because `use` is one. Empty if it is taken for
/// a number.
static Values follow(OpOperand &use) {
  Operation *op = use.getOwner(), *parent = op->getParentOp();
  unsigned index = use.getOperandNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && index >= loop.getNumControlOperands())
    return {loop.getTiedLoopRegionIterArg(&use), loop.getTiedLoopResult(&use)};
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getBeforeArguments()[index]};
  if (isa<scf::ConditionOp>(op))
    return {cast<scf::WhileOp>(parent).getAfterArguments()[index - 1],
            parent->getResult(index - 1)};
  if (isa<scf::YieldOp>(op))
    return isa<scf::ForOp>(parent)
               ? follow(cast<scf::ForOp>(parent).getInitArgsMutable()[index])
           : isa<scf::WhileOp>(parent) ? follow(parent->getOpOperand(index))
                                       : Values{parent->getResult(index)};
  if (isa<arith::AddIOp, arith::SelectOp, tensor::SplatOp,
          tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::ExtractOp,
          linalg::BroadcastOp, linalg::TransposeOp>(op) ||
      (isa<arith::SubIOp>(op) && index == 0))
    return op->getResults();
  return {};
}

std::optional<DenseMap<Operation *, BlockArgument>>
findRoots(func::FuncOp kernel) {
  llvm::MapVector<Value, BlockArgument> pointers;
  for (BlockArgument argument : kernel.getArguments())
    if (isPointerArgument(argument))
      pointers[argument] = argument;
  DenseMap<Operation *, BlockArgument> roots;
  for (size_t next = 0; next < pointers.size(); ++next) {
    auto [pointer, root] = pointers.begin()[next];
    for (OpOperand &use : pointer.getUses()) {
      if (isAddress(use)) {
        roots[use.getOwner()] = root;
        continue;
      }
      Values derived = follow(use);
      if (derived.empty()) {
        use.getOwner()->emitError(
            "the RPU cannot use a pointer as a number, or store one");
        return std::nullopt;
      }
      for (Value value : derived) {
        if (pointers.try_emplace(value, root).first->second == root)
          continue;
        use.getOwner()->emitError(
            "the RPU cannot choose between the pointers of two arguments");
        return std::nullopt;
      }
    }
  }
  WalkResult walk = kernel.walk([&](Operation *op) -> WalkResult {
    if (llvm::any_of(op->getOpOperands(), isAddress) && !roots.contains(op))
      return op->emitError(
          "the RPU can only access memory through a pointer argument");
    return success();
  });
  return walk.wasInterrupted() ? std::nullopt : std::optional(roots);
}

} // namespace flagtree::rpu
