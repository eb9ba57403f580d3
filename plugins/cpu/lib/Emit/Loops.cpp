// Loops over a tile. Those that are long enough are marked for idle threads to
// take parts of.

#include "Emit/Emitter.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::cpu {

void markShared(Value index, int64_t leastIterations) {
  if (scf::ForOp loop = scf::getForInductionVarOwner(index))
    loop->setAttr(kSharedAttr,
                  OpBuilder(loop).getI64IntegerAttr(leastIterations));
}

void markShared(const Point &point, ArrayRef<int64_t> shape, int64_t weight) {
  int64_t work = computeProduct(shape) * weight;
  if (work < kLeastParts * kElementsInPart)
    return;
  for (auto [index, extent, size] :
       llvm::zip_equal(point.indices, point.extents, shape))
    if (extent < size)
      return markShared(
          index, llvm::divideCeil(kElementsInPart, work / (size / extent)));
}

/// Visits boxes of `steps`, with loops over `dims`, the outermost first.
static void nestLoops(Builder &b, ArrayRef<int64_t> shape, const Extents &steps,
                      ArrayRef<int64_t> dims, ArrayRef<Expr> lower,
                      ArrayRef<Expr> upper,
                      function_ref<void(const Point &)> visit) {
  createLoopNest(
      applyPermutation(steps, dims),
      [&](size_t loop) {
        int64_t dim = dims[loop];
        return std::pair{lower.empty() ? i64(b, 0) : lower[dim],
                         upper.empty() ? i64(b, shape[dim]) : upper[dim]};
      },
      [&](const Values &indices) {
        visit(
            {applyPermutation(indices, invertPermutationVector(dims)), steps});
      });
}

static Extents findSteps(ArrayRef<int64_t> shape, int64_t lanes) {
  Extents steps(shape.size(), 1);
  if (int dim = getLaneDim(shape); dim >= 0)
    steps[dim] = chooseLanes(shape[dim], lanes);
  return steps;
}

void Emitter::forEachPoint(ArrayRef<int64_t> shape, int64_t lanes,
                           function_ref<void(const Point &)> visit,
                           ArrayRef<Expr> lower, ArrayRef<Expr> upper) {
  nestLoops(b, shape, findSteps(shape, lanes),
            llvm::to_vector(llvm::seq<int64_t>(shape.size())), lower, upper,
            visit);
}

void Emitter::forEachVector(ArrayRef<int64_t> shape,
                            function_ref<void(const Point &)> visit,
                            ArrayRef<Expr> lower, ArrayRef<Expr> upper) {
  // Larger tiles lose more by leaving the order of memory than they gain.
  constexpr int64_t kLongestRow = 64, kMostElements = 1024;
  Extents steps = findSteps(shape, machine.loopLanes()),
          dims = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
  int dim = getLaneDim(shape);
  if (dim > 0 && shape[dim] <= kLongestRow &&
      computeProduct(shape) <= kMostElements &&
      computeProduct(shape.take_front(dim)) > shape[dim] / steps[dim])
    std::rotate(dims.begin(), dims.begin() + dim, dims.end());
  nestLoops(b, shape, steps, dims, lower, upper, [&](const Point &point) {
    markShared(point, shape);
    visit(point);
  });
}

void Emitter::forEachBox(ArrayRef<int64_t> shape,
                         function_ref<void(const Point &)> visit) {
  if (!machine.hasShortRows(shape) || !llvm::all_of(shape, llvm::isPowerOf2_64))
    return forEachVector(shape, visit);
  // A sort has a dimension for each bit, and so deep a nest compiles slowly.
  Extents box = chooseBox(shape, machine.loopLanes());
  createLoop(index(0), index(computeProduct(shape)), computeProduct(box),
             [&](Expr flat) { visit({splitPosition(flat, shape, box), box}); });
}

} // namespace flagtree::cpu
