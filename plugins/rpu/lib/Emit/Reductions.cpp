#include "Emit/Emitter.h"
#include "flagtree/Dialect/Tile/Folds.h"

using namespace mlir;

namespace flagtree::rpu {

/// `part` of a reduction's result, as the first elements that go into it.
static Fragment findFirst(Builder &b, tile::ReduceOp reduce,
                          const Fragment &part) {
  SmallVector<int64_t> dims =
      llvm::to_vector(llvm::seq<int64_t>(part.origin.size()));
  dims.insert(dims.begin() + reduce.getAxis(), -1);
  return part.permute(b, dims);
}

/// Calls `body` on each fragment along the axis.
static void forEachStep(Builder &b, tile::ReduceOp reduce, Fragment part,
                        function_ref<void(const Fragment &)> body) {
  int64_t axis = reduce.getAxis();
  createLoop(i32(b, 0), i32(b, getShape(reduce->getOperand(0))[axis]),
             part.getSpan(axis), [&](Expr index) {
               part.origin[axis] = index;
               body(part);
             });
}

/// The matrix unit adds in `f32`, as it multiplies by ones.
Value Emitter::sumVectors(tile::ReduceOp reduce, const Fragment &first) {
  int64_t rows =
      first.threads.dim == int(reduce.getAxis()) ? first.threads.extent : 1;
  Value total = AllocOp::create(b, 1), ones = getPlace(b, f16(b, 1));
  BeginSumOp::create(b, total, Value(), false, false, getScale(reduce));
  forEachStep(b, reduce, first, [&](const Fragment &part) {
    Value terms =
        keepLanes(b, evaluate(reduce->getOperand(0), part), part.lanes.extent);
    if (rows == 1)
      return (void)MultiplyOp::create(b, total, terms, ones, false);
    // Every thread adds every thread's terms, so that no partial sum is
    // rounded.
    Value columns = transpose(b, terms);
    createLoop(i32(b, 0), i32(b, rows), 1, [&](Expr row) {
      MultiplyOp::create(b, total, transpose(b, repeatLane(b, columns, row)),
                         ones, false);
    });
  });
  return total;
}

Value Emitter::reduceVectors(tile::ReduceOp reduce, const Fragment &first) {
  if (isFloatSum(reduce))
    return sumVectors(reduce, first);
  Block &combiner = reduce.getCombiner().front();
  auto combine = [&](Value lhs, Value rhs) {
    IRMapping vectors;
    vectors.map(combiner.getArguments(), ValueRange{lhs, rhs});
    auto find = [&](Value source) {
      return vectors.contains(source) ? vectors.lookup(source) : scalar(source);
    };
    for (Operation &op : combiner.without_terminator()) {
      Value result =
          applyToVectors(b, &op, llvm::map_to_vector(op.getOperands(), find));
      vectors.map(op.getResult(0), result ? result : refuse(&op));
    }
    return find(combiner.getTerminator()->getOperand(0));
  };
  // Each level of loops has a vector of its own for its partial result.
  int64_t axis = reduce.getAxis(), span = first.getSpan(axis),
          size = getShape(reduce->getOperand(0))[axis];
  std::function<Value(Expr, int64_t)> reduceRange = [&](Expr start,
                                                        int64_t length) {
    if (length <= span) {
      Fragment part = first;
      part.origin[axis] = start;
      return evaluate(reduce->getOperand(0), part);
    }
    int64_t stride = std::max(span, length / getLongestRun(combiner));
    Value partial = AllocOp::create(b, 1);
    createLoop(start, start + length, stride, [&](Expr index) {
      Value next = reduceRange(index, stride);
      createIf(b, index == start, [&] { copy(b, next, partial); });
      createIf(b, index != start,
               [&] { copy(b, combine(partial, next), partial); });
    });
    return partial;
  };
  Value total = copy(b, reduceRange(i32(b, 0), size));
  total = reduceLanes(b, total, first.lanes.extent, combine);
  return first.threads.dim == int(reduce.getAxis())
             ? reduceLanes(b, transpose(b, total), first.threads.extent,
                           combine)
             : total;
}

Values Emitter::reduceElements(tile::ReduceOp reduce, const Fragment &part) {
  Fragment source = findFirst(b, reduce, part);
  auto readInputs = [&](Expr index) {
    source.origin[reduce.getAxis()] = index;
    return llvm::map_to_vector(reduce.getInputs(), [&](Value input) {
      return Value(getElement(input, source));
    });
  };
  Block &combiner = reduce.getCombiner().front();
  int64_t size = getShape(reduce->getOperand(0))[reduce.getAxis()];
  return Fold{i32(b, size),
              size,
              1,
              getLongestRun(combiner),
              llvm::to_vector(combiner.back().getOperandTypes()),
              readInputs,
              [&](ValueRange pairs) { return applyBlock(combiner, pairs); }}
      .emit();
}

/// Returns false for a reduction that is left to the scalar unit.
bool Emitter::emitReduce(tile::ReduceOp reduce) {
  Value result = reduce->getResult(0);
  if (reduce->getNumResults() != 1 || !isFloat(result) ||
      !llvm::all_of(llvm::make_pointer_range(
                        reduce.getCombiner().front().without_terminator()),
                    isVectorOperation)) {
    remarkDeclined(reduce.getLoc(), "vectors",
                   "the reduction goes one element at a time, as it is not "
                   "plain arithmetic on one tile of floats");
    return false;
  }
  if (isFloatSum(reduce))
    remarkDone(reduce.getLoc(), "matrix unit", "the sum accumulates in fp32");
  else
    remarkDone(reduce.getLoc(), "vectors",
               "the reduction runs on the vector unit");
  Sizes shape = getShape(reduce->getOperand(0));
  Stored target = Stored::allocate(
      b, getShape(result), {Layout::getDense(getShape(result)).lanes, {}});
  forEachFragment(b, target.shape, target.layout, [&](const Fragment &part) {
    Fragment first = findFirst(b, reduce, part);
    first.lanes = Axis::along(shape, reduce.getAxis());
    if (!first.threads)
      first.threads = Axis::along(shape, reduce.getAxis(), kSideBits);
    copy(b, reduceVectors(reduce, first), target.locate(b, part.origin));
  });
  if (isTile(result))
    stored[result] = target;
  else
    scalars.map(result, getLane(b, target.first, i32(b, 0)));
  return true;
}

} // namespace flagtree::rpu
