#include "Passes/Builders.h"
#include "Passes/FloatFormats.h"
#include "Passes/Passes.h"
#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_EMULATENARROWFLOATS
#include "Passes.h.inc"

static bool isNarrow(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type)) &&
         getElementBits(type) < 32;
}

/// Makes `op` take and give `f32` wherever it had a narrow float.
static void computeInF32(Builder &b, Operation *op) {
  Type f32 = b.getF32Type();
  b.setInsertionPoint(op);
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrow(operand.get().getType()))
      operand.set(Expr(b, operand.get()).to(f32));
  b.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    Type narrow = result.getType();
    if (!isNarrow(narrow))
      continue;
    result.setType(withElementType(narrow, f32));
    auto rounded = arith::TruncFOp::create(b, narrow, result);
    result.replaceAllUsesExcept(rounded, rounded);
  }
}

/// Rounding after every step of a long sum would lose far more than a GPU's
/// tree of additions does.
static void accumulateInF32(Builder &b, Operation *op) {
  if (!isa<tile::ReduceOp, tile::ScanOp>(op) || op->getNumResults() != 1 ||
      !isNarrow(op->getResult(0).getType()))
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
  Type wide = isNarrow(result) ? b.getF32Type() : result;
  Values operands;
  for (Value operand : product.getOperands())
    operands.push_back(Expr(b, operand).to(wide));
  auto widened = Matmul::create(b, operands[2].getType(),
                                ArrayRef(operands).take_front(2), operands[2]);
  replaceOp(product, Value(Expr(b, widened.getResult(0)).to(result)));
}

static void promoteArithmetic(Builder &b, Operation *op) {
  bool onlyMovesBits =
      isa<arith::SelectOp, arith::BitcastOp, arith::ExtFOp, arith::TruncFOp>(
          op);
  if (isa<tile::PrintOp>(op) ||
      (op->hasTrait<OpTrait::Elementwise>() && !onlyMovesBits))
    computeInF32(b, op);
}

namespace {
struct EmulateNarrowFloats
    : impl::EmulateNarrowFloatsBase<EmulateNarrowFloats> {
  using Base::Base;

  Expr convert(Expr value, FloatType to, bool towardZero) {
    auto from = cast<FloatType>(getElementTypeOrSelf(value));
    if (isNarrow(from) && !(nativeHalf && from.isF16()))
      value = decodeFloat(value.bits(), from);
    else if (isNarrow(from))
      value = value.to(value.getBuilder().getF32Type());
    bool isNative =
        !isNarrow(to) || (nativeHalf && to.isF16() && !from.isF64());
    if (isNative && !towardZero)
      return value.to(to);
    return encodeFloat(value, to, towardZero).bitcast(to);
  }

  void runOnOperation() override {
    Operation *root = getOperation();
    rewriteEach<linalg::MatmulOp>(root, widenProduct<linalg::MatmulOp>);
    rewriteEach<linalg::BatchMatmulOp>(root,
                                       widenProduct<linalg::BatchMatmulOp>);
    rewriteEach(root, accumulateInF32);
    rewriteEach(root, promoteArithmetic);

    // Conversions are expanded last: the native ones need their `f16` again.
    struct Conversion {
      Operation *op;
      Type from, to;
    };
    SmallVector<Conversion> conversions;
    rewriteEach(root, [&](Builder &b, Operation *op) {
      if (isa<arith::ExtFOp, arith::TruncFOp>(op))
        conversions.push_back({op, getElementTypeOrSelf(op->getOperand(0)),
                               getElementTypeOrSelf(op->getResult(0))});
      else if (auto constant = dyn_cast<arith::ConstantOp>(op))
        retypeConstant(constant);
    });
    retypeElements(root, [](Type element) {
      return isNarrow(element) ? getBitsType(element) : element;
    });
    for (auto [op, from, to] : conversions) {
      Builder b(op->getLoc(), op);
      auto rounding = dyn_cast<arith::TruncFOp>(op);
      bool towardZero = rounding && rounding.getRoundingmode() ==
                                        arith::RoundingMode::toward_zero;
      Expr result = convert(Expr(b, op->getOperand(0)).bitcast(from),
                            cast<FloatType>(to), towardZero);
      replaceOp(op, Value(isNarrow(to) ? result.bits() : result));
    }
    eraseDeadCode(root);
  }

  static void retypeConstant(arith::ConstantOp constant) {
    if (!isNarrow(constant.getType()))
      return;
    Type bits = getBitsType(getElementTypeOrSelf(constant.getType()));
    if (auto scalar = dyn_cast<FloatAttr>(constant.getValue()))
      constant.setValueAttr(
          IntegerAttr::get(bits, scalar.getValue().bitcastToAPInt()));
    else if (auto tile = dyn_cast<DenseElementsAttr>(constant.getValue()))
      constant.setValueAttr(tile.bitcast(bits));
  }
};
} // namespace
} // namespace flagtree::cpu
