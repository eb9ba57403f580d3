#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_ORDERPROGRAMS
#include "Passes.h.inc"

/// Whether `bound` is computed from the program id along `axis`. Loads are not
/// followed, as a loaded value need not grow with the id.
static bool dependsOnProgram(Value bound, tt::Axis axis) {
  SetVector<Operation *> sources;
  BackwardSliceOptions options(
      [](Operation *op) { return !isa<tt::LoadOp>(op); });
  options.inclusive = options.omitBlockArguments = true;
  return bound.getDefiningOp() &&
         succeeded(getBackwardSlice(bound, &sources, options)) &&
         llvm::any_of(sources, [&](Operation *op) {
           auto id = dyn_cast<tt::ProgramIdOp>(op);
           return id && id.getAxis() == axis;
         });
}

/// Whether the upper bound of a loop with a dot grows with the program id along
/// `axis`, while its lower bound does not. This is a heuristic, and only speed
/// depends on it.
static bool growsAlong(tt::FuncOp kernel, tt::Axis axis) {
  return holdsAny(kernel, [&](Operation *op) {
    auto loop = dyn_cast<scf::ForOp>(op);
    return loop && !loop.getOps<tt::DotOp>().empty() &&
           dependsOnProgram(loop.getUpperBound(), axis) &&
           !dependsOnProgram(loop.getLowerBound(), axis);
  });
}

namespace {
struct OrderPrograms : impl::OrderProgramsBase<OrderPrograms> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || !isSchedulable(kernel) || holdsAny(kernel, mayAskForBlock))
      return;
    for (tt::Axis axis : {tt::Axis::X, tt::Axis::Y, tt::Axis::Z}) {
      if (!growsAlong(kernel, axis))
        continue;
      rewriteEach<tt::ProgramIdOp>(kernel, [&](Builder &b, tt::ProgramIdOp id) {
        if (id.getAxis() == axis)
          replaceOp(id, Value(Expr(b, tt::NumProgramsOp::create(b, axis)) - 1 -
                              tt::ProgramIdOp::create(b, axis)));
      });
      recordRewrite(kernel, "order");
      remarkDone(kernel.getLoc(), "order",
                 "programs start from the far end of axis " + Twine(int(axis)) +
                     ", where loops are likely to be longest");
    }
  }
};
} // namespace
} // namespace flagtree::nvidia
