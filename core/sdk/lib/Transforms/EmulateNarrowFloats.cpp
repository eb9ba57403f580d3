#include "flagtree/Lowering/NarrowFloats.h"
#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_EMULATENARROWFLOATS
#include "flagtree/Transforms/Passes.h.inc"

/// Gives all three operands of a dot one type, of 32 bits or more.
static void widenDot(Builder &b, Operation *op) {
  if (!isDot(op))
    return;
  Type result = getElementTypeOrSelf(op->getResult(0));
  Type wide = isNarrowFloat(result) ? b.getF32Type() : result;
  retypeDot(b, op, wide, wide);
}

namespace {
struct EmulateNarrowFloats
    : impl::EmulateNarrowFloatsBase<EmulateNarrowFloats> {
  using Base::Base;

  void runOnOperation() override {
    Operation *root = getOperation();
    auto isHeld = [&](Type type) {
      return isNarrowFloat(type) && getElementBits(type) <= bits;
    };
    if (widenDots)
      rewriteEach(root, widenDot);
    rewriteEach(root, [&](Builder &b, Operation *op) {
      if (isa<tile::PrintOp>(op) ||
          (isArithmetic(op) && (llvm::any_of(op->getOperandTypes(), isHeld) ||
                                llvm::any_of(op->getResultTypes(), isHeld))))
        computeInF32(b, op);
    });
    holdFloatsAsBits(root, isHeld, [&](Type type) {
      return !isHeld(type) || (nativeHalf && type.isF16());
    });
  }
};
} // namespace
} // namespace flagtree
