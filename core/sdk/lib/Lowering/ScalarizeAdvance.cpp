#include "flagtree/Analysis/Access.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_SCALARIZEADVANCE
#include "flagtree/Lowering/Passes.h.inc"

/// The scalar that takes each element of `from` to the one of `to`, if any.
static std::optional<Expr> getDistance(ImplicitLocOpBuilder &b, Value from,
                                       Value to, Type type) {
  AccessAnalysis analysis(b);
  Expr distance = Expr::constant(b, type, 0);
  while (to != from) {
    Operation *op = to.getDefiningOp();
    if (!isa_and_present<tt::AddPtrOp, arith::AddIOp, arith::SubIOp>(op))
      return std::nullopt;
    to = op->getOperand(0);
    Value step = analysis.getUniform(op->getOperand(1));
    if (!step && isa<arith::AddIOp>(op)) {
      step = analysis.getUniform(to);
      to = op->getOperand(1);
    }
    if (!step)
      return std::nullopt;
    Expr wide = Expr(b, step).to(type);
    distance = isa<arith::SubIOp>(op) ? distance - wide : distance + wide;
  }
  return distance;
}

/// Makes `tile` a scalar. Its users take `initial` moved by that scalar.
static void rebuildFromScalar(ImplicitLocOpBuilder &b, Value tile,
                              Value initial, Type type) {
  Value distances =
      tt::SplatOp::create(b, withElementType(tile.getType(), type), tile);
  Value moved = distances.getType() == initial.getType()
                    ? arith::AddIOp::create(b, initial, distances).getResult()
                    : tt::AddPtrOp::create(b, initial, distances).getResult();
  tile.replaceAllUsesExcept(moved, distances.getDefiningOp());
  tile.setType(type);
}

static void scalarize(ImplicitLocOpBuilder &b, scf::ForOp loop) {
  Operation *yield = loop.getBody()->getTerminator();
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs())) {
    Type type = getElementTypeOrSelf(carried);
    if (!isTile(carried) || isFloat(carried))
      continue;
    if (isa<tt::PointerType>(type))
      type = b.getI64Type();
    b.setInsertionPoint(yield);
    std::optional<Expr> step =
        getDistance(b, carried, yield->getOperand(index), type);
    if (!step)
      continue;

    Value initial = loop.getInitArgs()[index];
    b.setInsertionPointToStart(loop.getBody());
    rebuildFromScalar(b, carried, initial, type);
    b.setInsertionPointAfter(loop);
    rebuildFromScalar(b, loop.getResult(index), initial, type);
    b.setInsertionPoint(yield);
    yield->setOperand(index, Expr(b, carried) + *step);
    b.setInsertionPoint(loop);
    loop.getInitArgsMutable()[index].set(Expr::constant(b, type, 0));
  }
}

namespace {
struct ScalarizeAdvance : impl::ScalarizeAdvanceBase<ScalarizeAdvance> {
  void runOnOperation() override {
    rewriteEach<scf::ForOp>(getOperation(), scalarize);
    eraseDeadCode(getOperation());
  }
};
} // namespace
} // namespace flagtree
