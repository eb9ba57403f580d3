#include "Passes/Versioning.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace flagtree::nvidia {

Value hoist(OpBuilder &b, Value scalar, IRMapping &copies, int depth) {
  if (copies.contains(scalar))
    return copies.lookup(scalar);
  if (DominanceInfo().properlyDominates(scalar, &*b.getInsertionPoint()))
    return scalar;
  Operation *op = scalar.getDefiningOp();
  if (depth == 0 || !op || isTile(scalar) || op->getNumRegions() != 0 ||
      !isPure(op) || !llvm::all_of(op->getOperands(), [&](Value operand) {
        return bool(hoist(b, operand, copies, depth - 1));
      }))
    return {};
  b.clone(*op, copies);
  return copies.lookup(scalar);
}

/// The same condition, which no later pass can fold.
static Expr makeOpaque(Expr condition) {
  Builder &b = condition.getBuilder();
  Value word = condition.unsignedTo(b.getI32Type());
  return Expr(b, createAssembly(b, "mov.b32 $0, $1;", "=r,r", /*isPure=*/true,
                                word)) != 0;
}

Expr hide(Expr condition) {
  Region *region = condition.getBuilder().getBlock()->getParent();
  bool selectsFloats =
      holdsAny(region->getParentOfType<tt::FuncOp>(), [](Operation *op) {
        return isa<arith::SelectOp>(op) && isFloat(op->getResult(0));
      });
  return selectsFloats ? makeOpaque(condition) : condition;
}

Values getInitialValues(scf::ForOp loop) {
  Values initial{loop.getLowerBound()};
  llvm::append_range(initial, loop.getInitArgs());
  return initial;
}

scf::WhileOp createHead(scf::ForOp loop) {
  Builder b(loop.getLoc(), loop);
  Values initial = getInitialValues(loop);
  auto head = scf::WhileOp::create(
      b, TypeRange(ValueRange(initial)), initial,
      [](OpBuilder &nested, Location location, ValueRange carried) {
        Builder b(location, nested);
        scf::ConditionOp::create(b, boolean(b, true), carried);
      },
      [](OpBuilder &, Location, ValueRange) {});
  loop.setLowerBound(head.getResult(0));
  loop.getInitArgsMutable().assign(head.getResults().drop_front());
  return head;
}

void eraseHead(scf::WhileOp head, scf::ForOp loop) {
  loop.setLowerBound(head.getInits()[0]);
  loop.getInitArgsMutable().assign(head.getInits().drop_front());
  head.erase();
}

void dropMask(Operation *access) {
  if (auto load = dyn_cast<tt::LoadOp>(access)) {
    load.getOtherMutable().clear();
    load.getMaskMutable().clear();
  } else {
    cast<tt::StoreOp>(access).getMaskMutable().clear();
  }
}

} // namespace flagtree::nvidia
