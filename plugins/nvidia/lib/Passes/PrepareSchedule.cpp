#include "Analysis/Alignment.h"
#include "Passes/Passes.h"
#include "Schedule/Marks.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_PREPARESCHEDULE
#include "Passes.h.inc"

/// Matches `base + step` or `base - step` with a constant `step`, and returns
/// `base` and the signed step.
static std::optional<std::pair<Value, int64_t>> matchOffset(Value value) {
  APInt step;
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp>(op) ||
      !matchPattern(op->getOperand(1), m_ConstantInt(&step)))
    return std::nullopt;
  return std::pair(op->getOperand(0),
                   (isa<arith::SubIOp>(op) ? -step : step).getSExtValue());
}

/// Persistent kernels often have two tile counters: the induction variable for
/// the loads, and a loop-carried value for the store. This replaces the second
/// by the first, so that the analyses see that they are equal.
static void mergeCounters(Builder &b, scf::ForOp loop) {
  std::optional<int64_t> step = Expr(b, loop.getStep()).getConstant();
  for (auto [carried, first, next] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getInitArgs(),
                       loop.getYieldedValues()))
    if (step && matchOffset(next) == std::pair(Value(carried), *step) &&
        matchOffset(first) == std::pair(loop.getLowerBound(), -*step))
      Value(next).replaceUsesWithIf(
          loop.getInductionVar(), [&](OpOperand &use) {
            return use.getOwner() != loop.getBody()->getTerminator();
          });
}

static void markVector(tt::LoadOp load, const Alignment &alignment) {
  AccessWidth width = alignment.getWidth(load, /*threads=*/1);
  // Even without vectorisation, adjacent threads should load adjacent elements.
  Alignment::Info pointers = alignment.get(load.getPtr());
  int64_t dim = pointers.size() - 1;
  for (auto [other, runs] : llvm::enumerate(pointers))
    if (runs.counting > pointers[dim].counting)
      dim = other;
  load->setAttr(kVectorAttr,
                OpBuilder(load).getDenseI64ArrayAttr({dim, width.masked}));
}

/// Whether `dot` runs on the tensor cores and gains from a producer. If it has
/// few rows and only accumulates, Triton's own pipeliner keeps the memory just
/// as busy.
static bool gains(tt::DotOp dot) {
  constexpr int64_t kGroupRows = 64;
  bool isOnlyAccumulated =
      llvm::hasSingleElement(dot->getBlock()->getOps<tt::DotOp>()) &&
      llvm::all_of(dot->getUsers(), llvm::IsaPred<scf::YieldOp>);
  return getShape(dot).size() == 2 &&
         getElementBits(dot.getA().getType()) <= 16 &&
         (getShape(dot)[0] >= kGroupRows || !isOnlyAccumulated);
}

static bool isCandidate(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  return loop && llvm::any_of(loop.getOps<tt::DotOp>(), gains) &&
         llvm::any_of(*loop.getBody(), [](Operation &op) {
           return isa<tt::LoadOp, tt::DescriptorLoadOp>(op) &&
                  getShape(op.getResult(0)).size() == 2;
         });
}

/// Whether `tile` counts up along its last dimension, except where it wraps or
/// is clamped. AxisInfo knows nothing of `columns % n` with an odd `n`.
static bool mostlyCounts(Value tile, int depth = 12) {
  if (auto carried = dyn_cast<BlockArgument>(tile)) {
    auto loop = dyn_cast<scf::ForOp>(carried.getOwner()->getParentOp());
    return loop && isTile(tile) &&
           mostlyCounts(loop.getTiedLoopInit(carried)->get(), depth);
  }
  Operation *op = tile.getDefiningOp();
  if (!isTile(tile) || getShape(tile).back() == 1 || depth == 0)
    return false;
  return isa<tt::MakeRangeOp>(op) ||
         (isa<tt::AddPtrOp, tt::BroadcastOp, tt::ExpandDimsOp, arith::AddIOp,
              arith::ExtSIOp, arith::ExtUIOp, arith::RemSIOp, arith::RemUIOp,
              arith::MinSIOp, arith::MaxSIOp, arith::SelectOp>(op) &&
          llvm::any_of(op->getOperands(), [&](Value operand) {
            return mostlyCounts(operand, depth - 1);
          }));
}

/// A large tile without consecutive elements takes a memory transaction for
/// each, and all warps together issue those sooner than a producer does.
static bool isScattered(tt::LoadOp load, const Alignment &alignment) {
  constexpr int64_t kLeastElements = 1024;
  return isCandidate(load->getParentOp()) &&
         ShapedType::getNumElements(getShape(load)) >= kLeastElements &&
         !mostlyCounts(load.getPtr()) &&
         llvm::all_of(alignment.get(load.getPtr()), [](const Runs &runs) {
           return runs.counting == 1 && runs.constant == 1;
         });
}

static tt::LoadOp findScattered(tt::FuncOp kernel) {
  Alignment alignment(kernel);
  tt::LoadOp found;
  kernel.walk([&](tt::LoadOp load) {
    if (!found && isScattered(load, alignment))
      found = load;
  });
  return found;
}

namespace {
struct PrepareSchedule : impl::PrepareScheduleBase<PrepareSchedule> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || !holdsAny(kernel, isCandidate))
      return;
    if (holdsAny(kernel, [](Operation *op) {
          return op->hasAttr("tt.warp_specialize") ||
                 (isCandidate(op) && op->hasAttr("tt.num_stages"));
        }))
      return remarkDeclined(
          kernel.getLoc(), "schedule", "a loop asks for Triton's own schedule",
          "leave num_stages and warp_specialize out of tl.range");
    if (tt::LoadOp load = findScattered(kernel))
      return remarkDeclined(
          load.getLoc(), "schedule",
          "the elements of the tile's rows are not known to be consecutive",
          "give one of its dimensions a stride of 1");
    ControlFlowToSCFTransformation lifting;
    DominanceInfo dominance;
    if (failed(transformCFGToSCF(kernel.getBody(), lifting, dominance)))
      return signalPassFailure();
    rewriteEach<scf::ForOp>(kernel, mergeCounters);
    scalarizeAdvances(kernel);
    IRRewriter rewriter(kernel);
    DominanceInfo lifted;
    eliminateCommonSubExpressions(rewriter, lifted, kernel);

    Alignment alignment(kernel);
    kernel.walk([&](tt::LoadOp load) {
      if (isTile(load) && isa<scf::ForOp>(load->getParentOp()))
        markVector(load, alignment);
    });
    recordFact(kernel, "schedulable", rewriter.getBoolAttr(true));
    recordRewrite(kernel, "schedule");
  }
};
} // namespace
} // namespace flagtree::nvidia
