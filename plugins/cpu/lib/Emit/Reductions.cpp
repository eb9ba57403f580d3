// A combiner is only known to be associative, so elements meet in their own
// order unless it is one commutative operation.

#include "Emit/Emitter.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::cpu {

static bool isCommutative(Region &combiner) {
  Operation *op = getOnlyOperation(combiner.front());
  return op && op->hasTrait<OpTrait::IsCommutative>();
}

static bool isIdempotent(Operation *op) {
  using namespace arith;
  return isa<MaxNumFOp, MinNumFOp, MaximumFOp, MinimumFOp, MaxSIOp, MinSIOp,
             MaxUIOp, MinUIOp, AndIOp, OrIOp>(op);
}

Values Emitter::combine(Region &combiner, ValueRange pairs, int64_t lanes) {
  Values results = applyRegion(combiner, pairs);
  for (Value &result : results)
    result = spread(b, result, lanes);
  return results;
}

SmallVector<Type> Emitter::getTypes(Region &combiner, int64_t lanes) {
  return llvm::map_to_vector(
      combiner.front().back().getOperandTypes(),
      [&](Type element) { return getLanesType(element, lanes); });
}

Values Emitter::halveLanes(Region &combiner, ValueRange vectors, int64_t lanes,
                           int64_t distance) {
  Extents sides[2];
  for (int64_t lane = 0; lane < lanes; ++lane)
    sides[lane / distance % 2].push_back(lane);
  Values pairs;
  for (const Extents &side : sides)
    for (Value vector : vectors)
      pairs.push_back(pickLanes(b, vector, side));
  return applyRegion(combiner, pairs);
}

Values Emitter::reduceLanes(Region &combiner, Values vectors, bool inOrder) {
  for (int64_t lanes = getLanes(vectors.front()); lanes > 1; lanes /= 2)
    vectors = halveLanes(combiner, vectors, lanes, inOrder ? 1 : lanes / 2);
  return vectors;
}

Values Emitter::Elements::computeReduction(tile::ReduceOp op,
                                           const Point &point) {
  int axis = op.getAxis();
  Values indices = point.indices;
  Extents extents = point.extents;
  indices.insert(indices.begin() + axis, emitter.index(0));
  extents.insert(extents.begin() + axis, getShape(op.getInputs()[0])[axis]);
  Point box(indices, extents);
  Values vectors = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return at(input, box); });
  // Each round combines the neighbours along the axis.
  int64_t distance = computeStrides(extents)[axis];
  for (int64_t lanes = box.lanes; lanes > point.lanes; lanes /= 2)
    vectors = emitter.halveLanes(op.getCombiner(), vectors, lanes, distance);
  return vectors;
}

Values Emitter::foldInParts(const Fold &fold) {
  int64_t most = llvm::divideCeil(fold.maxCount, kElementsInPart);
  auto vector = dyn_cast<VectorType>(fold.types.front());
  int64_t lanes = vector ? vector.getNumElements() : 1;
  auto partials = llvm::map_to_vector(fold.types, [&](Type type) {
    return View::allocate(
        b, RankedTensorType::get({most, lanes}, getElementTypeOrSelf(type)));
  });
  Expr parts = (fold.count + (kElementsInPart - 1)) / kElementsInPart;
  createLoop(index(0), parts, 1, [&](Expr part) {
    markShared(part, 1);
    Expr start = part * kElementsInPart;
    auto element = [&](Expr i) { return fold.element(start + i); };
    Values results = Fold{(fold.count - start).min(kElementsInPart),
                          kElementsInPart,
                          fold.step,
                          fold.longestRun,
                          fold.types,
                          element,
                          fold.combine}
                         .emit();
    for (auto [partial, result] : llvm::zip_equal(partials, results))
      partial.write(b, {{part, index(0)}, 1, lanes}, result);
  });
  auto readPartials = [&](Expr part) {
    return Values(llvm::map_range(partials, [&](const View &partial) {
      return partial.read(b, {{part, index(0)}, 1, lanes});
    }));
  };
  return Fold{parts,      most,         1,           fold.longestRun,
              fold.types, readPartials, fold.combine}
      .emit();
}

void Emitter::emitReduce(tile::ReduceOp op) {
  Region &combiner = op.getCombiner();
  ArrayRef<int64_t> shape = getShape(op.getInputs().front());
  int axis = op.getAxis(), laneDim = getLaneDim(shape);
  bool inOrder = !isCommutative(combiner);
  int64_t lanes = !isVectorizable(combiner) ? 1
                  : inOrder                 ? machine.loopLanes()
                                            : machine.widestLanes();
  lanes = chooseLanes(shape[laneDim], lanes);
  if (lanes > 1)
    remarkDone(op.getLoc(), "vectors",
               "the reduction takes " + Twine(lanes) + " elements at a time");
  else if (!isVectorizable(combiner))
    remarkDeclined(op.getLoc(), "vectors",
                   "the reduction goes one element at a time, as its combiner "
                   "is more than arithmetic",
                   "in the combiner, write tl.where for `if`");
  for (Value result : op.getResults())
    if (isTile(result))
      define(result);

  bool acrossLanes = axis == laneDim;
  Operation *combining = &combiner.front().front();
  bool adds = isa<arith::AddFOp, arith::AddIOp>(combining);
  Value end = !inOrder && (adds || isIdempotent(combining))
                  ? findEnd(op.getInputs().front())
                  : Value();
  Expr count = end ? Expr(b, end) : index(shape[axis]);
  forEachPoint(
      getShape(op.getResult(0)), acrossLanes ? 1 : lanes,
      [&](const Point &point) {
        auto element = [&](Expr i) {
          Values indices = point.indices;
          indices.insert(indices.begin() + axis, i);
          Point source(indices, laneDim, lanes);
          Elements elements(*this);
          Values values;
          for (Value input : op.getInputs())
            values.push_back(elements.allLanesAt(input, source));
          return acrossLanes && inOrder ? reduceLanes(combiner, values, true)
                                        : values;
        };
        int64_t width = acrossLanes && inOrder ? 1 : lanes;
        auto combinePairs = [&](ValueRange pairs) {
          return combine(combiner, pairs, width);
        };
        Fold fold{count,
                  shape[axis],
                  acrossLanes ? lanes : 1,
                  getLongestRun(combiner.front()),
                  getTypes(combiner, width),
                  element,
                  combinePairs};
        if (lanes > 1)
          markShared(point, getShape(op.getResult(0)), shape[axis]);
        bool isOneLongRow = lanes > 1 && shape[axis] == computeProduct(shape) &&
                            shape[axis] >= kLeastParts * kElementsInPart;
        Values results = isOneLongRow ? foldInParts(fold) : fold.emit();
        if (acrossLanes)
          results = reduceLanes(combiner, results, inOrder);
        if (end && adds)
          results = createIf(
              b, count < shape[axis], results[0].getType(),
              [&] {
                Expr last(b, Elements(*this).at(op.getInputs().front(),
                                                {{count}, -1, 1}));
                return Values{
                    last * (index(shape[axis]) - count).to(last.getType()) +
                    results[0]};
              },
              [&] { return results; });
        for (auto [result, value] : llvm::zip_equal(op.getResults(), results))
          assign(result, point, value);
      });
}

} // namespace flagtree::cpu
