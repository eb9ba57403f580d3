#include "Passes/Passes.h"
#include "Support/Marks.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_MARKNONFINITE
#include "Passes.h.inc"

namespace {
enum Grade { Finite, Infinite, NaN };

class Tracer : public MarkTracer {
  bool isOrigin(Operation *op) const override {
    using namespace tt;
    return passesOn(op) && isFloat(op->getResult(0)) &&
           !isa<BitcastOp, BroadcastOp, CatOp, ExpandDimsOp, GatherOp, JoinOp,
                ReshapeOp, SplatOp, SplitOp, TransOp, UnsplatOp>(op) &&
           !isa<arith::BitcastOp, arith::SelectOp, arith::ExtFOp>(op);
  }

  /// A kernel that compares or classifies such a number has dealt with it.
  bool passesOn(Operation *op) const override {
    return MarkTracer::passesOn(op) && !isa<arith::CmpFOp>(op) &&
           (!isa<tt::ExternOp>(op) || isFloat(op->getResult(0)));
  }

  /// A `Grade` for each element, in the type of marks.
  static Value grade(Builder &b, Value value) {
    if (!isFloat(value))
      return {};
    if (getElementBits(value.getType()) < 16)
      value = tt::FpToFpOp::create(
          b, withElementType(value.getType(), b.getF32Type()), value,
          tt::RoundingAttr());
    Expr x(b, value);
    Expr isInfinite = x.call<math::AbsFOp>() == double(INFINITY);
    return (x != x).select(
        fill(b, x, NaN),
        isInfinite.select(fill(b, x, Infinite), fill(b, x, Finite)));
  }

  Values derive(Builder &b, Operation *op) override {
    Values all = spread(b, op);
    if (!isOrigin(op))
      return all;
    Value before =
        spread(b, op, [&](Value value) { return grade(b, value); }).front();
    for (auto [result, own] : llvm::zip_equal(op->getResults(), all)) {
      if (!isFloat(result)) {
        own = {};
        continue;
      }
      Expr after(b, grade(b, result));
      Value made =
          choose(b, after > (before ? before : fill(b, result, Finite)),
                 (after == int(NaN))
                     .select(markOrigin(b, op, "nan", result),
                             markOrigin(b, op, "infinity", result)),
                 {});
      // The earlier operation is the cause.
      own = own ? choose(b, Expr(b, own) != 0, own, made) : made;
      own = choose(b, after != int(Finite), own, {});
    }
    return all;
  }
};

struct MarkNonFinite : impl::MarkNonFiniteBase<MarkNonFinite> {
  void runOnOperation() override { Tracer().instrument(getOperation()); }
};
} // namespace
} // namespace flagtree::cpu
