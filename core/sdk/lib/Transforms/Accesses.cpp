#include "flagtree/Transforms/Accesses.h"
#include "flagtree/Dialect/Tile/Utils.h"

using namespace mlir;

namespace flagtree {

OpOperand *getAddressOperand(Operation *op) {
  if (isa<tile::LoadOp, tile::StoreOp>(op))
    return &op->getOpOperand(1);
  if (isa<tile::GatherOp, tile::ScatterOp, tile::AtomicOp>(op))
    return &op->getOpOperand(0);
  return nullptr;
}

Value getAccessedValue(Operation *access) {
  if (auto store = dyn_cast<tile::StoreOp>(access))
    return store.getValue();
  if (auto scatter = dyn_cast<tile::ScatterOp>(access))
    return scatter.getValue();
  return access->getResult(0);
}

Accesses::Accesses(func::FuncOp kernel) {
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!getAddressOperand(op))
      return;
    auto number = op->getAttrOfType<IntegerAttr>(kArgumentAttr);
    arguments[op] = number && number.getValue().ult(kernel.getNumArguments())
                        ? kernel.getArgument(number.getInt())
                        : BlockArgument();
  });
}

bool Accesses::knowsEveryArgument() const { return !isAccessed({}); }

bool Accesses::isAccessed(BlockArgument argument) const {
  return llvm::is_contained(llvm::make_second_range(arguments), argument);
}

bool Accesses::mayBeWritten(BlockArgument argument) const {
  return llvm::any_of(arguments, [&](auto &entry) {
    return isWrite(entry.first) &&
           (!entry.second || !argument || entry.second == argument);
  });
}

bool Accesses::findOnSide(Operation *access, bool isBefore,
                          OpPredicate matches) const {
  Operation *outermost = nullptr;
  for (Operation *op = access;
       (op = op->getParentOfType<LoopLikeOpInterface>());)
    outermost = op;
  bool isEarlier = true;
  for (Operation *other : llvm::make_first_range(arguments)) {
    isEarlier &= other != access;
    bool isOnSide = other != access && isEarlier == isBefore;
    if ((isOnSide || (outermost && outermost->isAncestor(other))) &&
        matches(other))
      return true;
  }
  return false;
}

} // namespace flagtree
