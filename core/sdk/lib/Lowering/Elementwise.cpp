#include "Converters.h"

#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace flagtree;

static Value convertFloat(ImplicitLocOpBuilder &b, tt::FpToFpOp cast) {
  Expr source(b, cast.getSrc());
  if (cast.getRounding() != tt::Rounding::RTZ ||
      getElementBits(cast.getType()) >= getElementBits(source.getType()))
    return source.to(getElementTypeOrSelf(cast.getType()));
  auto truncated = arith::TruncFOp::create(b, cast.getType(), source);
  truncated.setRoundingmode(arith::RoundingMode::toward_zero);
  return truncated;
}

static Value convertClamp(ImplicitLocOpBuilder &b, tt::ClampOp clamp) {
  Expr x(b, clamp.getSrc());
  Value min = clamp.getMin(), max = clamp.getMax();
  if (clamp.getPropagateNan() == tt::NanPropagation::ALL)
    return x.call<arith::MaximumFOp>(min).call<arith::MinimumFOp>(max);
  return x.call<arith::MaxNumFOp>(min).call<arith::MinNumFOp>(max);
}

Converted flagtree::convertElementwise(ImplicitLocOpBuilder &b, Operation *op) {
  // By now pointers are integers, which the typed accessors would reject.
  auto operand = [&](unsigned i) { return Expr(b, op->getOperand(i)); };
  auto type = [&] { return op->getResult(0).getType(); };
  return OpSwitch(op)
      .Case([&](tt::AddPtrOp) { return Values{operand(0) + operand(1)}; })
      .Case<tt::IntToPtrOp, tt::PtrToIntOp, tt::BitcastOp>([&](auto) {
        return Values{operand(0).bitcast(getElementTypeOrSelf(type()))};
      })
      .Case([&](tt::FpToFpOp cast) { return Values{convertFloat(b, cast)}; })
      .Case([&](tt::ClampOp clamp) { return Values{convertClamp(b, clamp)}; })
      .Case<tt::PreciseDivOp, tt::ApproxDivOp>(
          [&](auto) { return Values{operand(0) / operand(1)}; })
      .Case([&](tt::PreciseSqrtOp) {
        return Values{operand(0).call<math::SqrtOp>()};
      })
      .Case([&](tt::MulHighOp) {
        return Values{arith::MulUIExtendedOp::create(b, operand(0), operand(1))
                          .getHigh()};
      })
      .Case([&](ub::PoisonOp) -> Converted {
        if (!getElementTypeOrSelf(type()).isIntOrFloat())
          return std::nullopt;
        return Values{Expr::constant(b, type(), 0)};
      })
      .Default(std::nullopt);
}
