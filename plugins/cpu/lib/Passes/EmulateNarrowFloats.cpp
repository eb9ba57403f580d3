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

/// Rounding after every step of a long sum would lose far more than a GPU's
/// tree of additions does.
static void accumulateInF32(Builder &b, Operation *op) {
  if (!isa<tile::ReduceOp, tile::ScanOp>(op) || op->getNumResults() != 1 ||
      !isNarrowFloat(op->getResult(0).getType()))
    return;
  Block &combiner = op->getRegion(0).front();
  if (!isa_and_present<arith::AddFOp, arith::MulFOp>(
          getOnlyOperation(combiner)))
    return;
  computeInF32(b, op);
  for (Value value :
       {Value(combiner.getArgument(0)), Value(combiner.getArgument(1)),
        Value(combiner.front().getResult(0))})
    value.setType(b.getF32Type());
}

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
    rewriteEach(root, accumulateInF32);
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
