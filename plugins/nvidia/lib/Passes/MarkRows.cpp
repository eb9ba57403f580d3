#include "Analysis/Alignment.h"
#include "Analysis/Rows.h"
#include "Passes/Passes.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_MARKROWS
#include "Passes.h.inc"

/// A longer row takes too many registers and too much shared memory to shift.
/// In a loop, that costs more, as the next iteration's loads wait for it.
static constexpr int64_t kMostElements = 16 << 10, kMostInLoop = 4 << 10;
static constexpr int64_t kVectorElements = kWidest / kRowElementBytes;

static int64_t countElements(Operation *access) {
  return ShapedType::getNumElements(getShape(access->getOperand(0)));
}

namespace {
struct MarkRows : impl::MarkRowsBase<MarkRows> {
  using Base::Base;

  /// The accesses of several elements a thread that lack the widest vectors.
  /// None unless one of them moves single 16-bit elements.
  SmallVector<Operation *> findNarrow(tt::FuncOp kernel,
                                      const Alignment &alignment) {
    SmallVector<Operation *> narrow;
    bool isAnyScalar = false;
    kernel.walk([&](Operation *op) {
      if (!isTileAccess(op) || countElements(op) <= threads)
        return;
      int64_t unit = tt::getPointeeBytes(op->getOperand(0).getType());
      AccessWidth width = alignment.getWidth(op, threads);
      if (width.masked * unit < kWidest)
        narrow.push_back(op);
      isAnyScalar |= width.unmasked == 1 && unit == kRowElementBytes &&
                     alignment.get(op->getOperand(0)).back().counting > 1;
    });
    return isAnyScalar ? narrow : SmallVector<Operation *>();
  }

  /// Whether every thread evaluates a function such as `exp` on its elements.
  bool computesFunctions(tt::FuncOp kernel) {
    return holdsAny(kernel, [&](Operation *op) {
      return (isa<tt::ExternOp>(op) ||
              isa<math::MathDialect>(op->getDialect())) &&
             !isa<math::AbsFOp, math::FmaOp>(op) &&
             ShapedType::getNumElements(getShape(op->getResult(0))) > threads;
    });
  }

  /// Returns the access's guard, or null.
  Value examine(Operation *access, LaunchPlan &plan, bool isBusy) {
    auto decline = [&](const Twine &why, const Twine &advice = "") {
      remarkDeclined(access->getLoc(), "realign", why, advice);
      return Value();
    };
    Builder b(access->getLoc(), access);
    std::optional<Row> row = describeRow(b, access);
    if (!row)
      return decline("this is not one row of 16-bit elements with a mask on "
                     "its end, so the kernel's other rows stay scalar too");
    bool isInLoop = weighs && access->getParentOfType<LoopLikeOpInterface>();
    if (isInLoop && isBusy)
      return decline("the loop is bound by its arithmetic, which shifting the "
                     "row would add to");
    int64_t least = (isBusy ? 2 : 1) * threads * kVectorElements,
            most = isInLoop ? kMostInLoop : kMostElements;
    if (countElements(access) < least || countElements(access) > most)
      return decline("the tile is too short or too long",
                     "use a block of " + Twine(least) + " to " + Twine(most) +
                         " elements");
    if (row->guard.getConstant().value_or(0) == 0 &&
        !(checksLaunch && plan.canBound(row->guard)))
      return decline("the launcher cannot check that no offset overflows",
                     "add the start of the row to the pointer, and then the "
                     "result of tl.arange");
    return row->guard;
  }

  /// All or none: tiles of both kinds would meet through shared memory.
  bool mark(tt::FuncOp kernel) {
    Alignment alignment(kernel);
    LaunchPlan plan(kernel);
    SetVector<Value> guards;
    // Shifting takes instructions too, which such a kernel is short of.
    bool isBusy = weighs && computesFunctions(kernel);
    for (Operation *access : findNarrow(kernel, alignment)) {
      Value guard = examine(access, plan, isBusy);
      if (!guard)
        return false;
      guards.insert(guard);
      bool isAligned =
          alignment.getWidth(access, threads).unmasked == kVectorElements;
      access->setAttr(kRowAttr, BoolAttr::get(&getContext(), isAligned));
    }
    for (Value guard : guards)
      plan.require(guard);
    return !guards.empty();
  }

  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || holdsScheduledCode(kernel) ||
        findNarrow(kernel, Alignment(kernel)).empty())
      return;
    if (weighs && !holdsAny(kernel, llvm::IsaPred<tt::ReduceOp>))
      return remarkDeclined(kernel.getLoc(), "realign",
                            "without a reduction to wait for, scalar accesses "
                            "keep the memory as busy");
    // Work on a copy, so that loops stay unchanged unless rows are marked.
    auto copy = cast<tt::FuncOp>(OpBuilder(kernel).clone(*kernel));
    scalarizeAdvances(copy);
    bool isMarked = mark(copy);
    eraseDeadCode(copy);
    if (isMarked)
      recordRewrite(copy, "realign");
    (isMarked ? kernel : copy).erase();
  }
};
} // namespace
} // namespace flagtree::nvidia
