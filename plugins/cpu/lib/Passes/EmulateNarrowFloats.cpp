#include "Passes/Builders.h"
#include "Passes/Passes.h"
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
  if (!llvm::hasSingleElement(combiner.without_terminator()) ||
      !isa<arith::AddFOp, arith::MulFOp>(combiner.front()) ||
      !llvm::equal(combiner.back().getOperands(),
                   combiner.front().getResults()) ||
      !llvm::all_of(combiner.front().getOperands(), [&](Value operand) {
        return operand.getParentBlock() == &combiner;
      }))
    return;
  computeInF32(b, op);
  for (Value value :
       {Value(combiner.getArgument(0)), Value(combiner.getArgument(1)),
        Value(combiner.front().getResult(0))})
    value.setType(b.getF32Type());
}

/// Gives all three operands of a matrix product one type, of 32 bits or more.
template <typename Matmul>
static void widenProduct(Builder &b, Matmul product) {
  Type result = getElementTypeOrSelf(product.getResult(0));
  Type wide = isNarrowFloat(result) ? b.getF32Type() : result;
  Values operands;
  for (Value operand : product.getOperands())
    operands.push_back(Expr(b, operand).to(wide));
  auto widened = Matmul::create(b, operands[2].getType(),
                                ArrayRef(operands).take_front(2), operands[2]);
  replaceOp(product, Value(Expr(b, widened.getResult(0)).to(result)));
}

namespace {
struct EmulateNarrowFloats
    : impl::EmulateNarrowFloatsBase<EmulateNarrowFloats> {
  using Base::Base;

  void runOnOperation() override {
    Operation *root = getOperation();
    rewriteEach<linalg::MatmulOp>(root, widenProduct<linalg::MatmulOp>);
    rewriteEach<linalg::BatchMatmulOp>(root,
                                       widenProduct<linalg::BatchMatmulOp>);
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
