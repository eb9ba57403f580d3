#include "Passes/Passes.h"
#include "Support/Marks.h"
#include "flagtree/Dialect/TT/TT.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_MARKUNDEFINED
#include "Passes.h.inc"

namespace {
class Tracer : public MarkTracer {
  bool isOrigin(Operation *op) const override {
    auto load = dyn_cast<tt::LoadOp>(op);
    return load && load.getMask() && !load.getOther();
  }

  bool passesOn(Operation *op) const override {
    return isa<tt::LoadOp>(op) || MarkTracer::passesOn(op);
  }

  Values derive(Builder &b, Operation *op) override {
    if (auto load = dyn_cast<tt::LoadOp>(op))
      return {deriveLoad(b, load)};
    // A float times zero may be NaN.
    if (!isa<arith::AndIOp, arith::MulIOp, arith::OrIOp>(op))
      return spread(b, op);
    Value all = spread(b, op).front();
    for (Value operand : op->getOperands()) {
      Expr decides = Expr(b, operand) == (isa<arith::OrIOp>(op) ? -1 : 0);
      if (Value own = get(operand))
        decides = decides & (Expr(b, own) == 0);
      all = choose(b, decides, {}, all);
    }
    return {all};
  }

  Value deriveLoad(Builder &b, tt::LoadOp load) {
    Value mask = load.getMask(), pointers = get(load.getPtr());
    if (!mask)
      return pointers;
    Value other = isOrigin(load) ? markOrigin(b, load, "undefined", load)
                                 : get(load.getOther());
    return merge(b, choose(b, mask, pointers, other), get(mask));
  }
};

struct MarkUndefined : impl::MarkUndefinedBase<MarkUndefined> {
  void runOnOperation() override { Tracer().instrument(getOperation()); }
};
} // namespace
} // namespace flagtree::cpu
