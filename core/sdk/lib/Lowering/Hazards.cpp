#include "Hazards.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {

void recordNarrowOffsets(func::FuncOp kernel) {
  DenseSet<Value> growing, wrapping;
  recordLines(kernel, "narrow_offsets", [&](Operation *op) {
    auto takes = [&](const DenseSet<Value> &values) {
      return llvm::any_of(op->getOperands(), [&](Value operand) {
        return values.contains(operand);
      });
    };
    if (auto add = dyn_cast<tt::AddPtrOp>(op))
      return wrapping.contains(add.getOffset());
    // An integer that a loop carries may grow with each step.
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
      for (Region *region : loop.getLoopRegions())
        for (Value carried :
             region->getArguments().drop_front(isa<scf::ForOp>(op)))
          if (getElementTypeOrSelf(carried).isInteger(32))
            wrapping.insert(carried);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      growing.insert(loop.getInductionVar());
    else if (isa<tt::ProgramIdOp, tt::LoadOp>(op) || takes(growing))
      growing.insert_range(op->getResults());
    if (takes(wrapping) ||
        (isa<arith::MulIOp, arith::ShLIOp>(op) && takes(growing) &&
         getElementBits(op->getResult(0).getType()) < 64))
      wrapping.insert_range(op->getResults());
    return false;
  });
}

void recordUnstructuredAccesses(func::FuncOp kernel) {
  recordLines(kernel, "unstructured_accesses", [](Operation *op) {
    return isa<tt::LoadOp, tt::StoreOp>(op) && isTile(op->getOperand(0)) &&
           !isa<tile::LoadOp, tile::StoreOp>(op->getParentOp());
  });
}

} // namespace flagtree
