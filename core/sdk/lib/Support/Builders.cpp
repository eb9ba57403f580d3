#include "flagtree/Support/Builders.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace flagtree {

static void fillBlock(Builder &b, Block &block, function_ref<Values()> body) {
  OpBuilder::InsertionGuard guard(b);
  block.clear();
  b.setInsertionPointToEnd(&block);
  scf::YieldOp::create(b, body());
}

Values createIf(Builder &b, Value condition, TypeRange types,
                function_ref<Values()> ifTrue, function_ref<Values()> ifFalse) {
  if (std::optional<int64_t> known = Expr(b, condition).getConstant())
    return *known ? ifTrue() : ifFalse();
  auto branch = scf::IfOp::create(b, types, condition, /*withElseRegion=*/true);
  fillBlock(b, *branch.thenBlock(), ifTrue);
  fillBlock(b, *branch.elseBlock(), ifFalse);
  return branch.getResults();
}

void createIf(Builder &b, Value condition, function_ref<void()> body) {
  createIf(
      b, condition, {},
      [&] {
        body();
        return Values();
      },
      [] { return Values(); });
}

Values createLoop(Expr lower, Expr upper, int64_t step, ValueRange initial,
                  function_ref<Values(Expr, ValueRange)> body) {
  Builder &b = lower.getBuilder();
  if (lower.getConstant() && upper.getConstant() == *lower.getConstant() + step)
    return body(lower, initial);
  auto loop = scf::ForOp::create(b, lower, upper, lower.like(step), initial);
  fillBlock(b, *loop.getBody(), [&] {
    return body({b, loop.getInductionVar()}, loop.getRegionIterArgs());
  });
  return loop.getResults();
}

void createLoop(Expr lower, Expr upper, int64_t step,
                function_ref<void(Expr)> body) {
  createLoop(lower, upper, step, {}, [&](Expr index, ValueRange) {
    body(index);
    return Values();
  });
}

Values createWhile(Builder &b, ValueRange initial,
                   function_ref<Value(ValueRange)> goesOn,
                   function_ref<Values(ValueRange)> body) {
  auto loop =
      scf::WhileOp::create(b, initial.getTypes(), initial, nullptr, nullptr);
  fillBlock(b, *loop.getAfterBody(),
            [&] { return body(loop.getAfterArguments()); });
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(loop.getBeforeBody());
  scf::ConditionOp::create(b, goesOn(loop.getBeforeArguments()),
                           loop.getBeforeArguments());
  return loop.getResults();
}

Value reshape(Builder &b, Value tile, ArrayRef<int64_t> shape) {
  auto from = cast<RankedTensorType>(tile.getType());
  RankedTensorType to = from.clone(shape);
  if (from == to)
    return tile;
  auto groups = getReassociationIndicesForReshape(from, to);
  if (!groups)
    return reshape(b, reshape(b, tile, from.getNumElements()), shape);
  if (to.getRank() > from.getRank())
    return tensor::ExpandShapeOp::create(b, to, tile, *groups);
  return tensor::CollapseShapeOp::create(b, to, tile, *groups);
}

} // namespace flagtree
