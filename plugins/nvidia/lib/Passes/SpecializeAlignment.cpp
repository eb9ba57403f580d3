#include "Analysis/Alignment.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Types.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_SPECIALIZEALIGNMENT
#include "Passes.h.inc"

/// Whether `mask` is the edge of a flat array, which few programs meet.
static bool isEdgeOfGrid(Value mask) {
  SetVector<Operation *> sources;
  BackwardSliceOptions options;
  options.omitBlockArguments = true;
  return mask && getShape(mask).size() == 1 &&
         succeeded(getBackwardSlice(mask, &sources, options)) &&
         llvm::any_of(sources, llvm::IsaPred<tt::ProgramIdOp>);
}

namespace {
struct SpecializeAlignment
    : impl::SpecializeAlignmentBase<SpecializeAlignment> {
  using Base::Base;

  /// Lowers each of `useful` as far as it goes without narrowing an access.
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

    // The length of a flat array is left to `version-full-tiles`, which serves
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
      record(kernel, "relevant", {int64_t(index), most, assumed});
      if (assumed == 1)
        continue;
      kernel.setArgAttr(index, kDivisibilityAttr,
                        Builder(kernel).getI32IntegerAttr(assumed));
      recordRewrite(kernel);
    }
  }
};
} // namespace
} // namespace flagtree::nvidia
