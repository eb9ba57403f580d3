#include "Fit/Effects.h"
#include "Fit/Plan.h"
#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::ascend {

StringRef getHardwareAtomic(tile::AtomicOp atomic) {
  Operation *update = getOnlyOperation(atomic.getUpdate().front());
  if (!update || !atomic->use_empty() || getElementBits(atomic.getType()) > 32)
    return {};
  return TypeSwitch<Operation *, StringRef>(update)
      .Case([](arith::AddFOp) { return "fadd"; })
      .Case([](arith::AddIOp) { return "add"; })
      .Case([](arith::MaxSIOp) { return "max"; })
      .Case([](arith::MinSIOp) { return "min"; })
      .Default(StringRef());
}

/// The one pointer argument from which every value of `address` is derived.
static BlockArgument findRoot(func::FuncOp kernel, Value address) {
  SetVector<Value> sources;
  sources.insert(address);
  BlockArgument root;
  for (size_t i = 0; i < sources.size(); ++i) {
    Value value = sources[i];
    auto argument = dyn_cast<BlockArgument>(value);
    Operation *op =
        argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
    if (isPointerArgument(value)) {
      if (root)
        return {};
      root = argument;
    } else if (auto loop = dyn_cast<scf::ForOp>(op);
               loop && value != loop.getInductionVar()) {
      unsigned index = argument ? argument.getArgNumber() - 1
                                : cast<OpResult>(value).getResultNumber();
      sources.insert(loop.getInitArgs()[index]);
      sources.insert(loop.getYieldedValues()[index]);

    } else if (isa<arith::SelectOp>(op)) {
      sources.insert_range(op->getOperands().drop_front());
    } else if (isa<arith::AddIOp, arith::SubIOp, tensor::SplatOp,
                   tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                   linalg::BroadcastOp, linalg::TransposeOp>(op)) {
      sources.insert(op->getOperand(0));
    } else {
      return {};
    }
  }
  return root;
}

Effects::Effects(func::FuncOp kernel) {
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<tile::LoadOp, tile::GatherOp>(op) && !isWrite(op))
      return;
    bool isWindow = isa<tile::LoadOp, tile::StoreOp>(op);
    BlockArgument root = findRoot(kernel, op->getOperand(isWindow ? 1 : 0));
    Value data = isa<tile::StoreOp>(op)     ? op->getOperand(0)
                 : isa<tile::ScatterOp>(op) ? op->getOperand(2)
                                            : op->getResult(0);
    // An argument has one element type, so it cannot stand for a cast pointer.
    if (root && getStoredType(getElementTypeOrSelf(data)) != getPointee(root))
      root = {};
    roots[op] = root;
  });
}

bool Effects::knowsEveryRoot() const {
  return llvm::all_of(roots, [](auto &entry) { return bool(entry.second); });
}

bool Effects::isWritten(BlockArgument root) const {
  return llvm::any_of(roots, [&](auto &entry) {
    return isWrite(entry.first) &&
           (!entry.second || !root || entry.second == root);
  });
}

bool Effects::isAccessed(BlockArgument root) const {
  return llvm::is_contained(llvm::make_second_range(roots), root);
}

bool Effects::findOnSide(Operation *access, bool isBefore,
                         OpPredicate matches) const {
  Operation *outermost = nullptr;
  for (Operation *op = access;
       (op = op->getParentOfType<LoopLikeOpInterface>());)
    outermost = op;
  bool isEarlier = true;
  for (Operation *other : llvm::make_first_range(roots)) {
    isEarlier &= other != access;
    bool isOnSide = other != access && isEarlier == isBefore;
    if ((isOnSide || (outermost && outermost->isAncestor(other))) &&
        matches(other))
      return true;
  }
  return false;
}

bool Effects::needsExclusion() const {
  return llvm::any_of(llvm::make_first_range(roots), [](Operation *op) {
    auto atomic = dyn_cast<tile::AtomicOp>(op);
    return atomic && getHardwareAtomic(atomic).empty();
  });
}

Type getPointee(BlockArgument argument) {
  auto kernel = cast<func::FuncOp>(argument.getOwner()->getParentOp());
  auto attribute = kernel.getArgAttrOfType<TypeAttr>(argument.getArgNumber(),
                                                     tile::kPointeeAttr);
  if (!attribute)
    return {};
  Type pointee = attribute.getValue();
  bool isNative = pointee.isF16() || pointee.isBF16() || pointee.isF32();
  return isNative ? pointee : getStoredType(getBitsType(pointee));
}

} // namespace flagtree::ascend
