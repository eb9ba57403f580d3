// A combiner that the chip lacks runs on whole tensors, in a logarithmic number
// of rounds.

#include "flagtree/SubTiles/Tiles.h"
#include "flagtree/Support/Remarks.h"

using namespace mlir;

namespace flagtree {

/// `createLoop` for tensors, which may be boolean.
static Values carryThroughLoop(Expr lower, Expr upper, int64_t step,
                               ValueRange tensors,
                               function_ref<Values(Expr, ValueRange)> body) {
  Builder &b = lower.getBuilder();
  auto pack = [&](ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return toStored(b, value); });
  };
  auto unpack = [&](ValueRange carried) {
    Values values;
    for (auto [value, like] : llvm::zip_equal(carried, tensors))
      values.push_back(fromStored(b, value, getElementTypeOrSelf(like)));
    return values;
  };
  return unpack(createLoop(lower, upper, step, pack(tensors),
                           [&](Expr index, ValueRange carried) {
                             return pack(body(index, unpack(carried)));
                           }));
}

Values Tiles::reduceTree(Block &combiner, Values tensors, Shape sizes,
                         int64_t axis) {
  while (sizes[axis] > 1) {
    Values halves(2 * tensors.size());
    for (auto [index, tensor] : llvm::enumerate(tensors)) {
      auto [first, second] = memory.halve(tensor, sizes, axis);
      halves[index] = first;
      halves[tensors.size() + index] = second;
    }
    sizes[axis] /= 2;
    tensors = map(combiner, halves, getWhole(b, sizes));
  }
  return tensors;
}

void Tiles::reduce(tile::ReduceOp reduce) {
  Block &combiner = reduce.getCombiner().front();
  std::optional<NativeReduction> native = memory.findReduction(combiner);
  int64_t axis = reduce.getAxis();
  int halved = division.getAxis(reduce.getResult(0));
  Shape whole(getShape(reduce.getOperand(0)));
  Slice own = getOwnPart(whole, halved + (halved >= axis));
  Shape shape = own.sizes, chunk = getChunk(shape, limit);
  if (native)
    remarkDone(reduce.getLoc(), "vector unit",
               "the reduction is a built-in one");
  else
    remarkDeclined(reduce.getLoc(), "vector unit",
                   "it has no such reduction, so this one is a tree of "
                   "elementwise operations");
  if (chunk != shape)
    remarkDone(reduce.getLoc(), "sub-tiles",
               "the " + describeShape(whole) + " tile is reduced in " +
                   describeShape(chunk) + " parts");
  TypeRange elements = combiner.getTerminator()->getOperandTypes();

  auto fetch = [&](const Slice &part) {
    Values tensors = slice(reduce.getInputs(), part);
    return native ? Values{Expr(b, tensors[0]).to(native->element)} : tensors;
  };
  auto combine = [&](Values sums, const Slice &part) -> Values {
    llvm::append_range(sums, fetch(part));
    return native ? Values{native->combine(sums[0], sums[1])}
                  : map(combiner, sums, part);
  };
  // Gives tensors, or a scalar where the vector unit does.
  auto reduceAxis = [&](Slice part) -> Values {
    part.sizes[axis] = chunk[axis];
    Values sums = fetch(part);
    if (chunk[axis] < shape[axis])
      sums = carryThroughLoop(i64(b, chunk[axis]), i64(b, shape[axis]),
                              chunk[axis], sums,
                              [&](Expr offset, ValueRange sofar) {
                                part.offsets[axis] = offset;
                                return combine(sofar, part);
                              });
    if (!native)
      return reduceTree(combiner, sums, chunk, axis);
    if (chunk[axis] > 1)
      sums = {native->reduce(sums[0], squeezeAxis(chunk, axis))};
    return {Expr(b, sums[0]).to(elements[0])};
  };
  auto asTensor = [&](Value value) {
    return isTile(value) ? value : createSplat(b, value, 1);
  };

  Shape someKept = chunk;
  whole[axis] = own.sizes[axis] = someKept[axis] = 1;
  if (own.sizes == someKept) {
    for (auto [result, value] :
         llvm::zip_equal(reduce.getResults(), reduceAxis(own))) {
      if (isTile(result))
        setTensor(result, asTensor(value));
      else
        emitter.scalars.map(result,
                            isTile(value) ? extractOnly(b, value) : value);
    }
    return;
  }
  SmallVector<Window, 1> buffers;
  for (Type element : elements)
    buffers.push_back(
        locate(reduce.getResult(0), memory.allocate(whole, element)));
  forEachChunk(b, own, someKept, [&](const Slice &part) {
    for (auto [buffer, value] : llvm::zip_equal(buffers, reduceAxis(part)))
      memory.store(buffer.slice(b, part), asTensor(value));
  });
  for (auto [result, buffer] : llvm::zip_equal(reduce.getResults(), buffers))
    defineFrom(result, buffer.reshape(b, getShape(result)));
}

} // namespace flagtree
