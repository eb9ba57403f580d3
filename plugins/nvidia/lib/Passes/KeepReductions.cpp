#include "Analysis/Alignment.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_KEEPREDUCTIONS
#include "Passes.h.inc"

/// Whether a thread may hold several rows of the loaded tile, in a layout whose
/// fastest dimension is not the reduction's axis.
static bool mayInterleaveRows(tt::ReduceOp reduction, int64_t threads) {
  if (ShapedType::getNumElements(getShape(reduction->getResult(0))) <= threads)
    return false;
  Alignment alignment(reduction->getParentOfType<tt::FuncOp>());
  Value pointers = reduction->getOperand(0).getDefiningOp()->getOperand(0);
  for (auto [dim, runs] : llvm::enumerate(alignment.get(pointers)))
    if ((runs.counting > 1) != (dim == reduction.getAxis()))
      return true;
  return false;
}

/// Whether Triton would move the cross-thread part of `reduction` out of its
/// loop, and so change a result.
static bool isMovedWrongly(tt::ReduceOp reduction, bool mixesRows,
                           int64_t threads) {
  auto loop = dyn_cast<scf::ForOp>(reduction->getParentOp());
  Value reduced = reduction->getResult(0);
  if (!loop || !isTile(reduced) || !isFloat(reduced) ||
      !reduction->hasOneUse() ||
      !reduction->getOperand(0).getDefiningOp<tt::LoadOp>())
    return false;
  Operation *update = *reduction->user_begin();
  if (!update->hasOneUse() || !isa<scf::YieldOp>(*update->user_begin()))
    return false;
  if (update->getBlock() != loop.getBody() ||
      (mixesRows && mayInterleaveRows(reduction, threads)))
    return true;
  unsigned index = update->use_begin()->getOperandNumber();
  Value carried = loop.getRegionIterArg(index);
  Operation *combiner = getOnlyOperation(reduction.getCombiner().front());
  return combiner &&
         !(update->getName() == combiner->getName() &&
           llvm::is_contained(update->getOperands(), carried) &&
           carried.hasOneUse() && loop.getResult(index).hasOneUse());
}

namespace {
struct KeepReductions : impl::KeepReductionsBase<KeepReductions> {
  using Base::Base;

  void runOnOperation() override {
    rewriteEach<tt::ReduceOp>(
        getOperation(), [&](Builder &b, tt::ReduceOp reduction) {
          if (!isMovedWrongly(reduction, mixesRows, threads))
            return;
          Value reduced = reduction->getResult(0);
          OpOperand &use = *reduced.use_begin();
          b.setInsertionPointAfter(reduction);
          Value one = arith::SIToFPOp::create(
              b, getElementTypeOrSelf(reduced),
              createAssembly(b, "mov.b32 $0, 1;", "=r", /*isPure=*/true));
          use.set(arith::MulFOp::create(
              b, reduced, tt::SplatOp::create(b, reduced.getType(), one)));
          recordRewrite(reduction, "repairs");
        });
  }
};
} // namespace
} // namespace flagtree::nvidia
