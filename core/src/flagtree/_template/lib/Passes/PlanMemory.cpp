#include "Passes/Passes.h"
#include "flagtree/Support/Arena.h"

using namespace mlir;

namespace flagtree::vendor {
#define GEN_PASS_DEF_PLANMEMORY
#include "Passes.h.inc"

static constexpr int64_t kAlignment = 32;

static int64_t measure(Operation *op) {
  // Instructions take a scalar in place of a tile whose elements are equal.
  if (isa<arith::ConstantOp, tensor::SplatOp, tensor::EmptyOp>(op))
    return 0;
  int64_t bytes = 0;
  for (Value tile : llvm::make_filter_range(op->getResults(), isTile))
    bytes += llvm::alignTo(ShapedType::getNumElements(getShape(tile)) *
                               getElementBytes(tile.getType()),
                           kAlignment);
  return bytes;
}

namespace {
struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void runOnOperation() override {
    Arena arena(getOperation().front(), kAlignment, measure,
                [](Value) { return false; });
    OpBuilder b(&getContext());
    for (auto [op, offset] : arena.getOffsets())
      op->setAttr("chip.offset", b.getI64IntegerAttr(offset));
    recordFact(getOperation(), "scratchpad_bytes", arena.getSize());
  }
};
} // namespace
} // namespace flagtree::vendor
