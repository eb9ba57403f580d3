#include "Passes/Builders.h"
#include "Passes/Passes.h"
#include "Runtime/KernelABI.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_PLANSCRATCH
#include "Passes.h.inc"

/// The last operation of the buffer's own block during which it may be used,
/// through any pointer made from it. No pointer outlives that block.
static Operation *findLastUse(LLVM::AllocaOp buffer) {
  Operation *last = buffer;
  SetVector<Operation *> users;
  users.insert(buffer);
  for (size_t i = 0; i < users.size(); ++i) {
    Operation *ancestor = buffer->getBlock()->findAncestorOpInBlock(*users[i]);
    if (last->isBeforeInBlock(ancestor))
      last = ancestor;
    for (Operation *producer : {users[i], ancestor})
      for (Value result : producer->getResults())
        if (isa<LLVM::LLVMPointerType>(result.getType()))
          users.insert_range(result.getUsers());
  }
  return last;
}

namespace {
/// Hands out the lowest free range, walking the kernel in program order.
class Planner {
public:
  explicit Planner(Value scratch) : scratch(scratch) {}

  void plan(Block &block) {
    DenseMap<Operation *, SmallVector<int64_t>> freedAfter;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          plan(nested);
      if (auto buffer = dyn_cast<LLVM::AllocaOp>(op)) {
        Operation *last = findLastUse(buffer);
        offsets.emplace_back(buffer, allocate(buffer));
        freedAfter[last].push_back(offsets.back().second);
      }
      for (int64_t offset : freedAfter.lookup(&op))
        taken.erase(offset);
    }
  }

  /// Replaces the buffers, and returns the bytes that they need together.
  int64_t apply() {
    for (auto [buffer, offset] : offsets) {
      Builder b(buffer.getLoc(), buffer);
      Value start = Expr::constant(b, b.getI64Type(), offset);
      replaceOp(buffer, LLVM::GEPOp::create(b, scratch.getType(), b.getI8Type(),
                                            scratch, ValueRange(start))
                            .getResult());
    }
    return total;
  }

private:
  int64_t allocate(LLVM::AllocaOp buffer) {
    int64_t size = llvm::alignTo(*getConstantIntValue(buffer.getArraySize()),
                                 kScratchAlignment);
    int64_t offset = 0;
    for (auto [start, end] : taken) {
      if (offset + size <= start)
        break;
      offset = end;
    }
    taken[offset] = offset + size;
    total = std::max(total, offset + size);
    return offset;
  }

  Value scratch;
  std::map<int64_t, int64_t> taken;
  SmallVector<std::pair<LLVM::AllocaOp, int64_t>> offsets;
  int64_t total = 0;
};

struct PlanScratch : impl::PlanScratchBase<PlanScratch> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<func::FuncOp>()) {
      Planner planner(kernel.getArgument(1));
      planner.plan(kernel.front());
      getOperation()->setAttr(
          kScratchBytesAttr,
          mlir::Builder(&getContext()).getI64IntegerAttr(planner.apply()));
    }
  }
};
} // namespace
} // namespace flagtree::cpu
