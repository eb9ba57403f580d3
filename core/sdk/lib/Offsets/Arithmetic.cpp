#include "Arithmetic.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree {

void Flows::add(Joint joint) {
  const Joint &kept = joints.emplace_back(std::move(joint));
  for (Value value : kept.values)
    byValue[value] = &kept;
  for (OpOperand *source : kept.sources)
    byUse[source] = &kept;
}

Flows::Flows(tt::FuncOp function) {
  auto at = [](Operation *op, unsigned index) {
    return &op->getOpOperand(index);
  };
  function.walk([&](scf::ForOp loop) {
    if (!loop.getUnsignedCmp())
      add({{loop.getInductionVar()}, {at(loop, 0), at(loop, 1), at(loop, 2)}});
    for (BlockArgument carried : loop.getRegionIterArgs())
      add({{carried, loop.getTiedLoopResult(carried)},
           {loop.getTiedLoopInit(carried),
            loop.getTiedLoopYieldedValue(carried)}});
  });
  function.walk([&](scf::IfOp branch) {
    for (auto [i, result] : llvm::enumerate(branch.getResults()))
      add({{result}, {at(branch.thenYield(), i), at(branch.elseYield(), i)}});
  });
  function.walk([&](scf::WhileOp loop) {
    for (auto [i, carried] : llvm::enumerate(loop.getBeforeArguments()))
      add({{carried}, {at(loop, i), at(loop.getYieldOp(), i)}});
    for (auto [i, carried] : llvm::enumerate(loop.getAfterArguments()))
      add({{carried, loop.getResult(i)}, {at(loop.getConditionOp(), i + 1)}});
  });
}

bool movesElements(Operation *op) {
  return isa_and_present<tt::SplatOp, tt::BroadcastOp, tt::ExpandDimsOp,
                         tt::ReshapeOp, tt::TransOp>(op);
}

static Value skipMoves(Value value) {
  while (movesElements(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

void OffsetArithmetic::addWithSources(Value root) {
  for (SmallVector<Value> left{root}; !left.empty();) {
    Value value = left.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (getElementBits(value.getType()) < 32 || values.contains(value))
      continue;
    if (const Joint *joint = flows.find(value)) {
      values.insert_range(joint->values);
      for (OpOperand *source : joint->sources)
        left.push_back(source->get());
    } else if (movesElements(op) ||
               isa_and_present<AddIOp, SubIOp, MulIOp, ShLIOp, MinSIOp, MaxSIOp,
                               SelectOp, ExtSIOp>(op)) {
      values.insert(value);
      llvm::append_range(left, op->getOperands());
    }
  }
}

/// As in `offsets // width`, which needs all bits of `offsets`.
void OffsetArithmetic::addQuotients() {
  for (size_t next = 0; next < values.size(); ++next)
    for (OpOperand &use : values[next].getUses())
      if (Operation *user = use.getOwner();
          use.getOperandNumber() == 0 &&
          (movesElements(user) || isa<DivSIOp, RemSIOp, ShRSIOp>(user)))
        values.insert(user->getResult(0));
}

/// A mask may compare an offset with a size that overflows too. It may also be
/// the only sign that an integer counts elements, by comparing it with a size
/// that has 64 bits.
void OffsetArithmetic::addBounds(Value mask) {
  auto countsElements = [&](Value side) {
    side = skipMoves(side);
    auto argument = dyn_cast<BlockArgument>(side);
    return values.contains(side) ||
           (argument && side.getType().isInteger(64) &&
            isa<tt::FuncOp>(argument.getOwner()->getParentOp()));
  };
  SetVector<Value> parts;
  parts.insert(mask);
  for (size_t next = 0; next < parts.size(); ++next) {
    Operation *op = skipMoves(parts[next]).getDefiningOp();
    if (isa_and_present<AndIOp, OrIOp>(op))
      parts.insert_range(op->getOperands());
    else if (isa_and_present<CmpIOp>(op) &&
             llvm::any_of(op->getOperands(), countsElements))
      for (Value side : op->getOperands())
        addWithSources(side);
  }
}

static bool isPointer(Value value) {
  return isa<tt::PointerType>(getElementTypeOrSelf(value));
}

OffsetArithmetic::OffsetArithmetic(const Flows &flows, BlockArgument pointer)
    : unitBytes(tt::getPointeeBytes(pointer.getType())), flows(flows) {
  SetVector<Value> pointers, masks;
  pointers.insert(pointer);
  for (size_t next = 0; next < pointers.size(); ++next)
    for (OpOperand &use : pointers[next].getUses()) {
      Operation *user = use.getOwner();
      if (const Joint *joint = flows.find(use)) {
        pointers.insert_range(joint->values);
      } else if (isa<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp>(user)) {
        for (Value operand : user->getOperands())
          if (getElementTypeOrSelf(operand).isInteger(1))
            masks.insert(operand);
      } else {
        pointers.insert_range(
            llvm::make_filter_range(user->getResults(), isPointer));
      }
      if (auto add = dyn_cast<tt::AddPtrOp>(user)) {
        addWithSources(add.getOffset());
        unitBytes = std::min(unitBytes, tt::getPointeeBytes(add.getType()));
      }
    }
  for (Value mask : masks)
    addBounds(mask);
  addQuotients();
}

} // namespace flagtree
