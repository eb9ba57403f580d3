#include "Passes/Passes.h"
#include "Support/Builders.h"
#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Lowering/NarrowFloats.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_EMULATENARROWFLOATS
#include "Passes.h.inc"

/// Gives all three operands of a matrix product one type, of 32 bits or more.
static void widenProduct(Builder &b, Operation *op) {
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
    rewriteEach(root, widenProduct);
    rewriteEach(root, [](Builder &b, Operation *op) {
      if (isa<tile::PrintOp>(op) || isArithmetic(op))
        computeInF32(b, op);
    });
    holdFloatsAsBits(root, isNarrowFloat,
                     [&](Type type) { return nativeHalf && type.isF16(); });
  }
};
} // namespace
} // namespace flagtree::cpu
