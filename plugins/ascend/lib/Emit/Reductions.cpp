// The vendor's compiler turns a `linalg.reduce` with any longer combiner into a
// plain one, so it only gets single operations.

#include "Emit/Memory.h"

using namespace mlir;

namespace flagtree::ascend {

Value createReduction(Builder &b, StringRef name, Value tensor, int64_t dim) {
  Type element = getElementTypeOrSelf(tensor);
  Shape rest(getShape(tensor));
  rest.erase(rest.begin() + dim);
  auto reduce = linalg::ReduceOp::create(
      b, tensor, createEmpty(b, RankedTensorType::get(rest, element)), dim,
      [&](OpBuilder &nested, Location location, ValueRange pair) {
        Operation *step =
            nested.create(location, nested.getStringAttr(name), pair, element);
        linalg::YieldOp::create(nested, location, step->getResults());
      });
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(reduce);
  Value neutral = arith::ConstantOp::create(
      b, *arith::getNeutralElement(&reduce.getBody()->front()));
  reduce.getInitsMutable().assign(
      linalg::FillOp::create(b, neutral, reduce.getInits())->getResults());
  b.setInsertionPointAfter(reduce);
  if (rest.empty())
    return tensor::ExtractOp::create(b, reduce.getResult(0), ValueRange());
  return reduce.getResult(0);
}

Value findGreatest(Expr tensor) {
  Value greatest = tensor;
  while (isTile(greatest))
    greatest = createReduction(tensor.getBuilder(),
                               arith::MaxSIOp::getOperationName(), greatest, 0);
  return greatest;
}

/// The vector unit does not pass over NaN.
static Value reduceNumbers(Builder &b, bool isMax, Value tensor, int64_t dim) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  StringRef max = arith::MaximumFOp::getOperationName(),
            min = arith::MinimumFOp::getOperationName();
  Expr all(b, tensor), isNumber = all == all;
  Value numbers =
      isNumber.select(all, all.like(isMax ? -kInfinity : kInfinity));
  Expr extreme(b, createReduction(b, isMax ? max : min, numbers, dim));
  Expr anyNumber(
      b,
      createReduction(b, max, isNumber.select(all.like(1), all.like(0)), dim));
  return (anyNumber > 0)
      .select(extreme, extreme.like(std::numeric_limits<double>::quiet_NaN()));
}

std::optional<NativeReduction> Memory::findReduction(Block &combiner) {
  using namespace arith;
  Operation *op = getOnlyOperation(combiner);
  if (!op)
    return std::nullopt;
  StringRef name = op->getName().getStringRef();
  Type element = op->getResult(0).getType();
  // Extended by its sign, true is the lesser boolean.
  if (element.isInteger(1) && isa<AndIOp, OrIOp>(op))
    name = isa<AndIOp>(op) ? MaxSIOp::getOperationName()
                           : MinSIOp::getOperationName();
  else if (element.isInteger(1) && isa<XOrIOp>(op))
    name = AddIOp::getOperationName();
  else if (!isa<AddFOp, MulFOp, MaximumFOp, MinimumFOp, MaxNumFOp, MinNumFOp,
                AddIOp, MaxSIOp, MinSIOp, MaxUIOp, MinUIOp>(op))
    return std::nullopt;
  if (!element.isInteger(64))
    element = isa<FloatType>(element) ? Type(b.getF32Type()) : b.getI32Type();
  auto combine = [this, name](Value x, Value y) {
    return b.create(b.getLoc(), b.getStringAttr(name), {x, y}, x.getType())
        ->getResult(0);
  };
  auto reduce = [this, name, op](Value tensor, int64_t dim) -> Value {
    if (isa<MaxUIOp, MinUIOp>(op)) {
      int64_t sign = llvm::minIntN(getElementBits(tensor.getType()));
      StringRef signedName = isa<MaxUIOp>(op) ? "arith.maxsi" : "arith.minsi";
      return Expr(b,
                  createReduction(b, signedName, Expr(b, tensor) ^ sign, dim)) ^
             sign;
    }
    return isa<MaxNumFOp, MinNumFOp>(op)
               ? reduceNumbers(b, isa<MaxNumFOp>(op), tensor, dim)
               : createReduction(b, name, tensor, dim);
  };
  return NativeReduction{element, combine, reduce};
}

std::array<Value, 2> Memory::halve(Value tensor, Sizes sizes, int64_t axis) {
  Type element = getElementTypeOrSelf(tensor);
  Shape half(sizes);
  half[axis] /= 2;
  if (element.isInteger(1) || squeeze(sizes).size() == 3 ||
      squeeze(half).back() * getElementBytes(element) < kBlockBytes ||
      countElements(Sizes(half).drop_front(axis)) == 1)
    return Scratchpad::halve(tensor, sizes, axis);
  auto take = [&](int64_t start) -> Value {
    Shape offsets(getShape(tensor).size(), 0), lengths(getShape(tensor));
    offsets[squeezeAxis(sizes, axis)] = start;
    lengths[squeezeAxis(sizes, axis)] = half[axis];
    return tensor::ExtractSliceOp::create(
        b, getTensorType(half, element), tensor, ValueRange(), ValueRange(),
        ValueRange(), offsets, lengths, Shape(offsets.size(), 1));
  };
  return {take(0), take(half[axis])};
}

} // namespace flagtree::ascend
