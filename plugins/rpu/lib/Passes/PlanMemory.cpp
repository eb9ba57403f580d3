#include "Passes/Passes.h"
#include "flagtree/Support/Arena.h"

using namespace mlir;

namespace flagtree::rpu {
#define GEN_PASS_DEF_PLANMEMORY
#include "Passes.h.inc"

/// A wide place is a pair of vectors.
static constexpr int64_t kAlignment = 2;

namespace {
struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<func::FuncOp>()) {
      Arena arena(
          kernel.front(), kAlignment,
          [](Operation *op) {
            return isa<AllocOp>(op) ? cast<AllocOp>(op).getCount() : 0;
          },
          [](Value result) {
            return isa<arith::ArithDialect>(
                result.getDefiningOp()->getDialect());
          });
      for (auto [vectors, place] : arena.getOffsets()) {
        Builder b(vectors->getLoc(), vectors);
        replaceOp(vectors, Value(i32(b, place)));
      }
      Attribute total = OpBuilder(kernel).getI64IntegerAttr(
          llvm::alignTo(std::max<int64_t>(arena.getSize(), 1), kAlignment));
      kernel->setAttr(kVectorsAttr, total);
      recordFact(kernel, "vectors", total);
    }
  }
};
} // namespace
} // namespace flagtree::rpu
