#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace flagtree {

bool isDot(Operation *op) {
  return isa_and_present<linalg::MatmulOp, linalg::BatchMatmulOp>(op);
}

bool isWrite(Operation *op) {
  return isa<tile::StoreOp, tile::ScatterOp, tile::AtomicOp>(op);
}

bool isUniform(Value tile) {
  return isa_and_present<arith::ConstantOp, tensor::SplatOp>(
      tile.getDefiningOp());
}

std::optional<unsigned> findCounting(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (isa_and_present<arith::AddIOp>(op)) {
    bool isSecond = isUniform(op->getOperand(0));
    if (isUniform(op->getOperand(!isSecond)) &&
        findCounting(op->getOperand(isSecond)) ==
            getElementBits(tile.getType()))
      return getElementBits(tile.getType());
  }
  if (isa_and_present<arith::ExtSIOp>(op))
    return findCounting(op->getOperand(0));
  auto generic = dyn_cast_or_null<linalg::GenericOp>(op);
  if (!generic || op->getNumResults() != 1)
    return std::nullopt;
  Value element = generic.getBody()->back().getOperand(0);
  if (auto add = element.getDefiningOp<arith::AddIOp>();
      add && matchPattern(add.getRhs(), m_Constant()))
    element = add.getLhs();
  auto cast = element.getDefiningOp<arith::IndexCastOp>();
  return cast && cast.getIn().getDefiningOp<linalg::IndexOp>()
             ? std::optional(getElementBits(tile.getType()))
             : std::nullopt;
}

bool isReshape(Operation *op) {
  return isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op);
}

bool isSqueeze(Operation *op) {
  auto sizes = [](Value tile) {
    return llvm::make_filter_range(getShape(tile),
                                   [](int64_t size) { return size != 1; });
  };
  return isReshape(op) &&
         llvm::equal(sizes(op->getOperand(0)), sizes(op->getResult(0)));
}

bool isInFallback(Operation *op) {
  return isa<tile::LoadOp, tile::StoreOp>(op->getParentOp());
}

StringRef describeAccess(Operation *op) {
  return isa<tile::AtomicOp>(op) ? "atomic" : isWrite(op) ? "store" : "load";
}

std::string describeShape(ArrayRef<int64_t> shape) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::interleave(shape, stream, " x ");
  return shape.size() == 1 ? text + "-element" : text;
}

bool isPointerArgument(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return false;
  auto kernel = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return kernel &&
         kernel.getArgAttr(argument.getArgNumber(), tile::kPointeeAttr);
}

SmallVector<int64_t> matchDimensions(ArrayRef<int64_t> from,
                                     ArrayRef<int64_t> to) {
  int64_t next = 0;
  return llvm::map_to_vector(from, [&](int64_t size) -> int64_t {
    while (size != 1 && to[next] == 1)
      ++next;
    return size == 1 ? -1 : next++;
  });
}

std::optional<SmallVector<int64_t>> findOperandDims(Operation *op) {
  if (auto transpose = dyn_cast<linalg::TransposeOp>(op))
    return invertPermutationVector(transpose.getPermutation());
  if (isSqueeze(op))
    return matchDimensions(getShape(op->getOperand(0)),
                           getShape(op->getResult(0)));
  auto broadcast = dyn_cast<linalg::BroadcastOp>(op);
  if (!broadcast)
    return std::nullopt;
  SmallVector<int64_t> dims;
  for (int64_t dim : llvm::seq<int64_t>(getShape(op->getResult(0)).size()))
    if (!llvm::is_contained(broadcast.getDimensions(), dim))
      dims.push_back(dim);
  return dims;
}

StringRef getMathFunction(Operation *op) {
  if (auto call = dyn_cast<tile::MathOp>(op))
    return call.getFunction();
  if (isa<arith::RemFOp>(op))
    return "fmod";
  if (isa<math::PowFOp>(op))
    return "pow";
  return isa<math::MathDialect>(op->getDialect()) ? op->getName().stripDialect()
                                                  : "";
}

Value createEmpty(Builder &b, Type type) {
  return tensor::EmptyOp::create(b, type, ValueRange());
}

static void fillRegion(Builder &b, Region &region, Type type, size_t arguments,
                       function_ref<Value(Expr, ValueRange)> compute) {
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&region);
  while (block->getNumArguments() < arguments)
    block->addArgument(getElementTypeOrSelf(type), b.getLoc());
  tile::YieldOp::create(b, compute({b, block->getArgument(0)},
                                   block->getArguments().drop_front()));
}

Value createAtomic(Builder &b, Type type, Value addresses, Value mask,
                   ValueRange inputs,
                   function_ref<Value(Expr, ValueRange)> update) {
  auto atomic = tile::AtomicOp::create(b, type, addresses, mask, inputs);
  fillRegion(b, atomic.getUpdate(), type, inputs.size() + 1, update);
  return atomic;
}

Value createReduce(Builder &b, Type type, Value input, int axis,
                   function_ref<Value(Expr, Value)> combine) {
  auto reduce = tile::ReduceOp::create(b, type, input, axis);
  fillRegion(b, reduce.getCombiner(), type, 2,
             [&](Expr x, ValueRange y) { return combine(x, y[0]); });
  return reduce.getResult(0);
}

void retypeDot(Builder &b, Operation *dot, Type factors, Type sum) {
  Type result = getElementTypeOrSelf(dot->getResult(0));
  Values operands;
  for (auto [operand, type] :
       llvm::zip_equal(dot->getOperands(), std::array{factors, factors, sum}))
    operands.push_back(Expr(b, operand).to(type));
  Value start = operands.pop_back_val();
  Operation *retyped =
      isa<linalg::MatmulOp>(dot)
          ? linalg::MatmulOp::create(b, start.getType(), operands, start)
                .getOperation()
          : linalg::BatchMatmulOp::create(b, start.getType(), operands, start);
  replaceOp(dot, Value(Expr(b, retyped->getResult(0)).to(result)));
}

} // namespace flagtree
