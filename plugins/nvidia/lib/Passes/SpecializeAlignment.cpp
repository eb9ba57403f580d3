#include "Analysis/Alignment.h"
#include "Analysis/Signs.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_SPECIALIZEALIGNMENT
#include "Passes.h.inc"

/// Whether `mask` is the bounds check of a 1-D array, which masks elements off
/// in only a few programs.
static bool isEdgeOfGrid(Value mask) {
  return mask && getShape(mask).size() == 1 &&
         dependsOn(mask, llvm::IsaPred<tt::ProgramIdOp>);
}

namespace {
/// Triton's AxisInfo treats a signed division as if no dividend were negative.
/// A new divisibility hint may only strengthen its result for a division whose
/// dividend the launcher checks.
class SignedDivisions {
public:
  SignedDivisions(tt::FuncOp kernel, bool mayCheck)
      : kernel(kernel), stock(kernel), plan(kernel) {
    rewriteEach(kernel, [&](Builder &, Operation *op) {
      if (!isSignedTileDivision(op))
        return;
      if (Value holds = mayCheck ? buildSignCheck(op, plan) : Value())
        checked.push_back({op->getResult(0), holds});
      else
        unchecked.push_back(op->getResult(0));
    });
  }

  /// Sets to 1 those of `divisors` that would mislead Triton.
  void withhold(MutableArrayRef<int64_t> divisors) const {
    if (unchecked.empty())
      return;
    SmallVector<int64_t> safe(divisors.size(), 1);
    for (auto [divisor, allowed] : llvm::zip_equal(divisors, safe)) {
      if ((allowed = divisor) == 1)
        continue;
      Alignment ours(kernel, safe);
      if (llvm::any_of(unchecked,
                       [&](Value result) { return gainsRuns(result, ours); }))
        divisor = allowed = 1;
    }
  }

  void requireSigns() {
    Alignment ours(kernel);
    for (auto [result, holds] : checked)
      if (gainsRuns(result, ours))
        plan.require(holds);
  }

private:
  bool gainsRuns(Value result, const Alignment &ours) const {
    for (auto [a, b] : llvm::zip_equal(stock.get(result), ours.get(result)))
      if (a.counting != b.counting || a.constant != b.constant)
        return true;
    return false;
  }

  tt::FuncOp kernel;
  Alignment stock;
  LaunchPlan plan;
  SmallVector<std::pair<Value, Value>> checked;
  SmallVector<Value> unchecked;
};

struct SpecializeAlignment
    : impl::SpecializeAlignmentBase<SpecializeAlignment> {
  using Base::Base;

  /// Makes each divisor in `useful` as small as it can be without narrowing an
  /// access.
  SmallVector<int64_t> findUseful(tt::FuncOp kernel,
                                  SmallVector<int64_t> useful,
                                  function_ref<bool(Operation *)> countsMask) {
    SmallVector<std::pair<Operation *, bool>> accesses;
    kernel.walk([&](Operation *op) {
      if (isTileAccess(op))
        accesses.push_back({op, countsMask(op)});
    });
    auto measure = [&] {
      Alignment alignment(kernel, useful);
      int64_t total = 0;
      for (auto [access, isMasked] : accesses) {
        AccessWidth width = alignment.getWidth(access, threads);
        total += width.unmasked + (isMasked ? width.masked : 0);
      }
      return total;
    };
    int64_t best = measure();
    for (int64_t &divisor : useful)
      if (divisor > 1)
        for (divisor = 1; divisor < kWidest / 2 && measure() < best;)
          divisor *= 2;
    return useful;
  }

  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || kernel.getNumArguments() != divisors.size())
      return;
    SmallVector<int64_t> open;
    for (auto [index, divisor] : llvm::enumerate(*divisors))
      open.push_back(divisor && !kernel.getArgAttr(index, kDivisibilityAttr)
                         ? kWidest / 2
                         : 1);
    if (llvm::count(open, kWidest / 2) == 0)
      return;
    SignedDivisions divisions(kernel, checksSigns);
    divisions.withhold(open);

    // The length of a 1-D array is left to `version-full-tiles`, which serves
    // every length with one kernel.
    auto isUseful = [](int64_t divisor) { return divisor > 1; };
    SmallVector<int64_t> useful = findUseful(
        kernel, open, [](Operation *op) { return !isEdgeOfGrid(getMask(op)); });
    if (llvm::any_of(useful, isUseful) || holdsScheduledCode(kernel))
      useful = findUseful(kernel, open, [](Operation *) { return true; });

    for (auto [index, most, given] : llvm::enumerate(useful, *divisors)) {
      if (!isUseful(most))
        continue;
      int64_t assumed = std::min(most, given);
      recordEntry(
          kernel, "divisors",
          {{"argument", index}, {"greatest", most}, {"assumed", assumed}});
      if (assumed == 1)
        continue;
      kernel.setArgAttr(index, kDivisibilityAttr,
                        OpBuilder(kernel).getI32IntegerAttr(assumed));
      recordRewrite(kernel, "alignment");
    }
    divisions.requireSigns();
    eraseDeadCode(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
