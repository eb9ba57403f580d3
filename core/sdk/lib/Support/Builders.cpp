#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Types.h"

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

void createLoopNest(ArrayRef<int64_t> steps,
                    function_ref<std::pair<Expr, Expr>(size_t)> getBounds,
                    function_ref<void(const Values &)> body) {
  Values indices(steps.size());
  auto nest = [&](auto &self, size_t dim) -> void {
    if (dim == steps.size())
      return body(indices);
    auto [lower, upper] = getBounds(dim);
    createLoop(lower, upper, steps[dim], [&](Expr index) {
      indices[dim] = index;
      self(self, dim + 1);
    });
  };
  nest(nest, 0);
}

Values createLoopNest(Builder &b, ArrayRef<int64_t> sizes, ValueRange initial,
                      function_ref<Values(const Values &, ValueRange)> body) {
  Values indices(sizes.size());
  auto nest = [&](auto &self, size_t dim, ValueRange values) -> Values {
    if (dim == sizes.size())
      return body(indices, values);
    return createLoop(i64(b, 0), i64(b, sizes[dim]), 1, values,
                      [&](Expr index, ValueRange carried) {
                        indices[dim] = index;
                        return self(self, dim + 1, carried);
                      });
  };
  return nest(nest, 0, initial);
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

Values cloneOnto(Builder &b, Operation *op, ValueRange operands,
                 function_ref<Type(Type)> getType) {
  Operation *copy = b.insert(op->clone());
  copy->setOperands(operands);
  // Hints and plans describe the tile that `op` gave.
  copy->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  for (Value result : copy->getResults())
    result.setType(getType(getElementTypeOrSelf(result)));
  return copy->getResults();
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

Expr multiplyHighByHalves(Expr x, Expr y) {
  unsigned half = getElementBits(x.getType()) / 2;
  auto low = [&](Expr number) { return number & llvm::maxUIntN(half); };
  auto high = [&](Expr number) { return number.unsignedShiftRight(half); };
  Expr middle = high(x) * low(y) + high(low(x) * low(y));
  return high(x) * high(y) + high(middle) +
         high(low(x) * high(y) + low(middle));
}

Type getStoredType(Type type) {
  return getElementTypeOrSelf(type).isInteger(1)
             ? withElementType(type, IntegerType::get(type.getContext(), 8))
             : type;
}

Value toStored(Builder &b, Value value) {
  return Expr(b, value).unsignedTo(getStoredType(getElementTypeOrSelf(value)));
}

Value fromStored(Builder &b, Value stored, Type element) {
  return element.isInteger(1) ? Expr(b, stored) != 0 : stored;
}

} // namespace flagtree
