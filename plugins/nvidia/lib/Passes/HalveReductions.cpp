#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_HALVEREDUCTIONS
#include "Passes.h.inc"

/// Combines each pair of adjacent elements along the axis of `reduction`, and
/// replaces its operands by the results, which are half as long.
static void halve(Builder &b, tt::ReduceOp reduction) {
  int64_t axis = reduction.getAxis();
  SmallVector<int64_t> halved(getShape(reduction->getOperand(0)));
  halved[axis] /= 2;
  SmallVector<int64_t> paired = halved;
  paired.insert(&paired[axis] + 1, 2);

  auto step = cast<tt::ReduceOp>(reduction->clone());
  step.setAxis(axis + 1);
  for (auto [source, result] :
       llvm::zip_equal(step->getOpOperands(), step->getResults())) {
    auto type = cast<RankedTensorType>(source.get().getType());
    source.set(tt::ReshapeOp::create(b, type.clone(paired), source.get()));
    result.setType(type.clone(halved));
  }
  reduction->setOperands(b.insert(step)->getResults());
}

namespace {
struct HalveReductions : impl::HalveReductionsBase<HalveReductions> {
  void runOnOperation() override {
    rewriteEach<tt::ReduceOp>(getOperation(), [](Builder &b, tt::ReduceOp op) {
      while (getShape(op->getOperand(0))[op.getAxis()] > 2)
        halve(b, op);
    });
    recordRewrite(findKernel(getOperation()), "repairs");
  }
};
} // namespace
} // namespace flagtree::nvidia
