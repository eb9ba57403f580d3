#include "Passes/Passes.h"
#include "Schedule/Marks.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_LOOPOVERPROGRAMS
#include "Passes.h.inc"

static constexpr int kAxes = 3;
/// Keeps the induction variable far from overflowing.
static constexpr int64_t kMostPrograms = 1 << 30;
/// Multiply-adds in one program. This many take a multiprocessor about 20 us.
static constexpr int64_t kMostUnevenProducts = 48 << 20;

/// Whether `op` gives programs different amounts of work, or may depend on
/// which thread block runs the program.
static bool isObstacle(Operation *op, LaunchPlan &plan) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return holdsAny(op, llvm::IsaPred<tt::DotOp>) &&
           !(plan.isFixed(loop.getLowerBound()) &&
             plan.isFixed(loop.getUpperBound()) &&
             plan.isFixed(loop.getStep()));
  return mayAskForBlock(op) ||
         (isa<scf::WhileOp>(op) && holdsAny(op, llvm::IsaPred<tt::DotOp>));
}

/// Programs that may skip their loop, such as those for padding, leave some
/// thread blocks with more work than others. Such a kernel only gains from
/// being persistent while its programs are short.
static void limitToShortPrograms(tt::FuncOp kernel, LaunchPlan &plan) {
  kernel.walk([&](scf::ForOp loop) {
    auto dots = loop.getOps<tt::DotOp>();
    if (dots.empty() || !loop->getParentOfType<scf::IfOp>())
      return;
    int64_t products = 0;
    for (tt::DotOp dot : dots)
      products += dot.getType().getNumElements() *
                  dot.getA().getType().getShape().back();
    Builder b(loop.getLoc(), loop);
    Expr length = Expr(b, loop.getUpperBound()) - loop.getLowerBound();
    Value isShort = length / loop.getStep() <= kMostUnevenProducts / products;
    recordFact(kernel, "shares_blocks",
               b.getI64IntegerAttr(plan.record(isShort)));
  });
}

namespace {
struct LoopOverPrograms : impl::LoopOverProgramsBase<LoopOverPrograms> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || !isSchedulable(kernel) || !kernel.getBody().hasOneBlock())
      return;
    LaunchPlan plan(kernel);
    if (holdsAny(kernel, [&](Operation *op) { return isObstacle(op, plan); }))
      return;
    limitToShortPrograms(kernel, plan);
    Block &body = kernel.front();
    Operation *first = &body.front();
    Builder b(kernel.getLoc(), first);
    SmallVector<Expr> sizes;
    Expr total = i64(b, 1);
    for (int axis = 0; axis < kAxes; ++axis) {
      Value size = tt::NumProgramsOp::create(b, tt::Axis(axis));
      total = total * Expr(b, size).to(b.getI64Type());
      sizes.push_back(
          {b, plan.derive(AddedArgument::Number, size.getType(), size)});
    }
    plan.require(total < kMostPrograms);

    auto loop = scf::ForOp::create(b, tt::ProgramIdOp::create(b, tt::Axis::X),
                                   sizes[0] * sizes[1] * sizes[2],
                                   tt::NumProgramsOp::create(b, tt::Axis::X));
    loop->setAttr(kProgramsAttr, b.getUnitAttr());
    Block &inner = *loop.getBody();
    inner.getOperations().splice(inner.begin(), body.getOperations(),
                                 first->getIterator(), std::prev(body.end()));
    b.setInsertionPointToStart(&inner);
    Expr index(b, loop.getInductionVar());
    // The divisions are unsigned, so that no later pass has to guard against a
    // negative dividend.
    auto divide = [](Expr x, Expr y) { return x.call<arith::DivUIOp>(y); };
    Expr row = divide(index, sizes[0]), plane = divide(row, sizes[1]);
    Expr ids[] = {index - row * sizes[0], row - plane * sizes[1], plane};
    loop.walk([&](Operation *op) {
      if (auto id = dyn_cast<tt::ProgramIdOp>(op))
        replaceOp(op, Value(ids[int(id.getAxis())]));
      else if (auto count = dyn_cast<tt::NumProgramsOp>(op))
        replaceOp(op, Value(sizes[int(count.getAxis())]));
    });
    eraseDeadCode(kernel);
    recordRewrite(kernel, "persistent");
    remarkDone(kernel.getLoc(), "persistent",
               "each block runs several programs, and loads the next one's "
               "tiles while it stores the last one's");
  }
};
} // namespace
} // namespace flagtree::nvidia
