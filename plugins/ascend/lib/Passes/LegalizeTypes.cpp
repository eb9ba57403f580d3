#include "Passes/Passes.h"
#include "flagtree/Lowering/NarrowFloats.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_DEF_LEGALIZETYPES
#include "Passes.h.inc"

static bool isByteFloat(Type type) {
  return isNarrowFloat(type) && getElementBits(type) == 8;
}

static bool touches(Operation *op, TypePredicate matches) {
  return llvm::any_of(op->getOperandTypes(), matches) ||
         llvm::any_of(op->getResultTypes(), matches);
}

/// The cube unit multiplies two matrices of one type, and adds in 32 bits.
static void retypeForCube(Builder &b, Operation *op) {
  if (!isDot(op) || !isFloat(op->getResult(0)))
    return;
  // `f16` holds every 8-bit float exactly.
  auto widen = [&](unsigned i) {
    Type type = getElementTypeOrSelf(op->getOperand(i));
    return isByteFloat(type) ? b.getF16Type() : type;
  };
  Type common = widen(0) == widen(1) ? widen(0) : b.getF32Type();
  retypeDot(b, op, common, b.getF32Type());
}

namespace {
struct LegalizeTypes : impl::LegalizeTypesBase<LegalizeTypes> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    auto refuseDouble = [](Operation *op) {
      // Constants have been moved away from their line.
      if (isa<arith::ConstantOp>(op) || !touches(op, [](Type type) {
            return getElementTypeOrSelf(type).isF64();
          }))
        return WalkResult::advance();
      op->emitOpError("uses float64, which Ascend 910B and 910C do not have");
      return WalkResult::interrupt();
    };
    if (kernel.walk<WalkOrder::PreOrder>(refuseDouble).wasInterrupted())
      return signalPassFailure();
    rewriteEach(kernel, retypeForCube);
  }
};
} // namespace
} // namespace flagtree::ascend
