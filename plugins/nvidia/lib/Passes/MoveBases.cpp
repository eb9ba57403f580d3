#include "Analysis/Alignment.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_MOVEBASES
#include "Passes.h.inc"

/// Matches `offsets` as `splat(start) + arange(0, n)`, if that sum cannot
/// overflow.
static std::optional<std::pair<Value, Value>>
matchLine(Value offsets, const Alignment &alignment) {
  auto sum = offsets.getDefiningOp<arith::AddIOp>();
  for (int side = 0; sum && side < 2; ++side) {
    auto start = sum->getOperand(side).getDefiningOp<tt::SplatOp>();
    auto range = sum->getOperand(1 - side).getDefiningOp<tt::MakeRangeOp>();
    if (start && range && range.getStart() == 0 &&
        alignment.getDivisor(start.getSrc()) >= range.getEnd())
      return std::pair<Value, Value>(start.getSrc(), range);
  }
  return std::nullopt;
}

namespace {
struct MoveBases : impl::MoveBasesBase<MoveBases> {
  using Base::Base;

  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || holdsScheduledCode(kernel))
      return;
    Alignment widths(kernel), divisors(kernel, {}, tt::kMaxTileElements);
    rewriteEach(kernel, [&](Builder &b, Operation *access) {
      auto loop = access->getParentOfType<scf::ForOp>();
      if (!isTileAccess(access) || !loop ||
          widths.getWidth(access, threads).unmasked > 1 ||
          holdsAny(loop, llvm::IsaPred<tt::ReduceOp>))
        return;
      auto pointers = access->getOperand(0).getDefiningOp<tt::AddPtrOp>();
      auto base =
          pointers ? pointers.getPtr().getDefiningOp<tt::SplatOp>() : nullptr;
      if (!base || !pointers->getDiscardableAttrDictionary().empty() ||
          getShape(base)[0] <= threads)
        return;
      auto line = matchLine(pointers.getOffset(), divisors);
      if (!line)
        return;
      Value moved = tt::AddPtrOp::create(b, base.getSrc(), line->first);
      access->setOperand(
          0,
          tt::AddPtrOp::create(b, tt::SplatOp::create(b, base.getType(), moved),
                               line->second));
      recordRewrite(kernel, "bases");
      remarkDone(
          access->getLoc(), "bases",
          "a thread's elements lie at constant offsets from one address");
    });
    eraseDeadCode(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
