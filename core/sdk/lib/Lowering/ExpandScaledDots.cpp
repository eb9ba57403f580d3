#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Expr.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_EXPANDSCALEDDOTS
#include "flagtree/Lowering/Passes.h.inc"

static Type withShape(Value tile, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, getElementTypeOrSelf(tile));
}

/// Swaps rows and columns.
static Expr transpose(Expr matrix) {
  auto order = llvm::to_vector(llvm::seq<int32_t>(getShape(matrix).size()));
  std::swap(order.back(), order.end()[-2]);
  SmallVector<int64_t> shape(getShape(matrix));
  std::swap(shape.back(), shape.end()[-2]);
  return matrix.like(tt::TransOp::create(matrix.getBuilder(),
                                         withShape(matrix, shape), matrix,
                                         order)
                         .getResult());
}

/// Merges the last two dimensions.
static Expr mergeColumns(Expr tile) {
  SmallVector<int64_t> shape(getShape(tile).drop_back());
  shape.back() *= getShape(tile).back();
  return tile.like(
      tt::ReshapeOp::create(tile.getBuilder(), withShape(tile, shape), tile)
          .getResult());
}

/// Each byte holds two E2M1 columns, the first in its low half.
static Expr unpackColumns(Expr bytes) {
  ImplicitLocOpBuilder &b = bytes.getBuilder();
  auto decode = [&](Expr nibble) {
    Expr magnitude = nibble & 7;
    Expr normal = (magnitude << 22) + (126 << 23);
    Expr subnormal = magnitude * (126 << 23);
    return ((magnitude < 2).select(subnormal, normal) | ((nibble & 8) << 28))
        .bitcast(b.getF32Type());
  };
  Expr wide = bytes.bits().unsignedTo(b.getI32Type());
  Expr low = decode(wide), high = decode(wide >> 4);
  SmallVector<int64_t> shape(getShape(low));
  shape.push_back(2);
  return mergeColumns(
      {b, tt::JoinOp::create(b, withShape(low, shape), low, high)});
}

/// One factor for each of `columns`. Integer scales are E8M0: 255 is NaN.
static Expr spreadScale(Expr scale, int64_t columns) {
  ImplicitLocOpBuilder &b = scale.getBuilder();
  if (!isFloat(scale)) {
    Expr exponent = scale.unsignedTo(b.getI32Type());
    Expr isSpecial = (exponent == 0) | (exponent == 255);
    scale = ((exponent << 23) | (isSpecial.unsignedTo(b.getI32Type()) << 22))
                .bitcast(b.getF32Type());
  }
  scale = scale.to(b.getF32Type());
  SmallVector<int64_t> shape(getShape(scale));
  int64_t group = std::max<int64_t>(columns / shape.back(), 1);
  shape.push_back(1);
  Value column = tt::ReshapeOp::create(b, withShape(scale, shape), scale);
  shape.back() = group;
  return mergeColumns(
      {b, tt::BroadcastOp::create(b, withShape(scale, shape), column)});
}

/// The `f32` values of an operand whose columns are the reduced dimension.
static FailureOr<Expr> decodeOperand(Expr operand, Value scale,
                                     tt::ScaledFormat format,
                                     bool packsColumns) {
  if (format == tt::ScaledFormat::E2M1)
    operand = packsColumns ? unpackColumns(operand)
                           : transpose(unpackColumns(transpose(operand)));
  if (!isFloat(operand))
    return failure();
  operand = operand.to(operand.getBuilder().getF32Type());
  if (!scale)
    return operand;
  Expr factors = spreadScale(operand.like(scale), getShape(operand).back());
  if (factors.getType() != operand.getType())
    return failure();
  return operand * factors;
}

static LogicalResult expand(ImplicitLocOpBuilder &b, tt::DotScaledOp dot) {
  if (getShape(dot.getA()).size() < 2 || getShape(dot.getB()).size() < 2)
    return failure();
  FailureOr<Expr> lhs = decodeOperand({b, dot.getA()}, dot.getAScale(),
                                      dot.getAElemType(), dot.getLhsKPack());
  FailureOr<Expr> rhs =
      decodeOperand(transpose({b, dot.getB()}), dot.getBScale(),
                    dot.getBElemType(), dot.getRhsKPack());
  if (failed(lhs) || failed(rhs))
    return failure();
  replaceOp(dot, tt::DotOp::create(b, *lhs, transpose(*rhs), dot.getC(),
                                   tt::PrecisionAttr())
                     .getResult());
  return success();
}

namespace {
struct ExpandScaledDots : impl::ExpandScaledDotsBase<ExpandScaledDots> {
  void runOnOperation() override {
    rewriteEach<tt::DotScaledOp>(getOperation(), [&](ImplicitLocOpBuilder &b,
                                                     tt::DotScaledOp dot) {
      if (succeeded(expand(b, dot)))
        return;
      dot.emitOpError("has a format or a scale shape that is not supported");
      signalPassFailure();
    });
  }
};
} // namespace
} // namespace flagtree
