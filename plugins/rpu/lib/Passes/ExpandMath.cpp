#include "Passes/Passes.h"

using namespace mlir;
namespace numbers = llvm::numbers;

namespace flagtree::rpu {
#define GEN_PASS_DEF_EXPANDMATH
#include "Passes.h.inc"

/// Near zero, where the closed form cancels, its series takes over.
static Expr expandTanh(Expr x) {
  Expr far = x.like(2.0) / ((x * -2.0).call<math::ExpOp>() + 1.0) - 1.0,
       square = x * x;
  Expr near = x + x * square * (square * (2.0 / 15) - 1.0 / 3);
  return (square < 0.16).select(near, far);
}

/// Rounds down, or with a `direction` of 1 up. From 1024 on, fp16 has only
/// integers.
static Expr roundTowards(Expr x, double direction) {
  Expr cut = x.to(x.getBuilder().getI32Type()).to(getElementTypeOrSelf(x));
  Expr rounded = ((x - cut) * direction > 0.0).select(cut + direction, cut);
  return (x.call<math::AbsFOp>() < 1024.0).select(rounded, x);
}

/// The quotient makes up for the rounding of `1 + x`.
static Expr expandLog1p(Expr x) {
  Expr u = x + 1.0, log = u.call<math::LogOp>();
  return (u == 1.0).select(x, (x < 1.0).select(log * (x / (u - 1.0)), log));
}

static Value expand(Builder &b, Operation *op) {
  auto x = [&](unsigned i = 0) { return Expr(b, op->getOperand(i)); };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::FmaOp) { return x() * x(1) + x(2); })
      .Case([&](math::Exp2Op) {
        return (x() * numbers::ln2).call<math::ExpOp>();
      })
      .Case([&](math::Log2Op) {
        return x().call<math::LogOp>() * numbers::log2e;
      })
      .Case([&](math::Log10Op) {
        return x().call<math::LogOp>() * numbers::log10e;
      })
      .Case([&](math::Log1pOp) { return expandLog1p(x()); })
      .Case([&](math::FloorOp) { return roundTowards(x(), -1); })
      .Case([&](math::CeilOp) { return roundTowards(x(), 1); })
      .Case([&](math::TanhOp) { return expandTanh(x()); })
      // Within 4e-4, which is less than a step of fp16 near 1.
      .Case([&](math::ErfOp) {
        return expandTanh(x() * (x() * x() * 0.10277 + 1.12838));
      })
      .Case([&](math::AbsIOp) { return (x() < 0).select(-x(), x()); })
      .Default(Value());
}

namespace {
struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    rewriteEach(getOperation(), [](Builder &b, Operation *op) {
      if (Value expanded = expand(b, op))
        replaceOp(op, expanded);
    });
  }
};
} // namespace
} // namespace flagtree::rpu
