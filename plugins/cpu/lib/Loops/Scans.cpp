#include "Loops/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {

/// Scans each vector by doubling steps, and then adds what came before it.
void Emitter::emitScanAcrossLanes(tile::ScanOp op) {
  SmallVector<int64_t> others(getShape(op.getResult(0)));
  int axis = op.getAxis();
  int64_t count = std::exchange(others[axis], 1),
          lanes = chooseLanes(count, machine.loopLanes() / 2);
  auto shuffle = [&](ValueRange first, ValueRange second,
                     function_ref<int64_t(int64_t)> pick) {
    auto chosen = llvm::map_to_vector(llvm::seq(lanes), pick);
    Values vectors;
    for (auto [x, y] : llvm::zip_equal(first, second))
      vectors.push_back(b.createOrFold<vector::ShuffleOp>(
          spread(b, x, lanes), spread(b, y, lanes), chosen));
    return vectors;
  };
  auto orient = [&](ValueRange vectors) {
    return shuffle(vectors, vectors, [&](int64_t i) {
      return op.getReverse() ? lanes - 1 - i : i;
    });
  };
  auto combine = [&](Values earlier, ValueRange later) {
    llvm::append_range(earlier, later);
    return applyRegion(op.getCombiner(), earlier);
  };
  auto repeatLast = [&](ValueRange vectors) {
    return shuffle(vectors, vectors, [&](int64_t) { return lanes - 1; });
  };
  Values unset;
  for (Value result : op.getResults())
    unset.push_back(Expr::constant(
        b, getLanesType(define(result).type.getElementType(), lanes), 0));

  forEachPoint(others, 1, [&](const Point &line) {
    createLoop(index(0), index(count), lanes, unset,
               [&](Expr step, ValueRange before) {
                 Point point(line.indices, axis, lanes);
                 point.indices[axis] =
                     op.getReverse() ? index(count - lanes) - step : step;
                 Elements elements(*this);
                 Values vectors = orient(
                     llvm::map_to_vector(op.getInputs(), [&](Value input) {
                       return elements.at(input, point);
                     }));
                 for (int64_t distance = 1; distance < lanes; distance *= 2) {
                   Values earlier = shuffle(vectors, vectors, [&](int64_t i) {
                     return std::max<int64_t>(i - distance, 0);
                   });
                   vectors = shuffle(
                       vectors, combine(earlier, vectors),
                       [&](int64_t i) { return i < distance ? i : lanes + i; });
                 }
                 vectors = createIf(
                     b, step == 0, ValueRange(unset).getTypes(),
                     [&] { return vectors; },
                     [&] {
                       Values all = combine(before, vectors);
                       return shuffle(all, all, [](int64_t i) { return i; });
                     });
                 for (auto [result, value] :
                      llvm::zip_equal(op.getResults(), orient(vectors)))
                   assign(result, point, value);
                 return repeatLast(vectors);
               });
  });
}

void Emitter::emitScan(tile::ScanOp op) {
  SmallVector<int64_t> others(getShape(op.getResult(0)));
  int axis = op.getAxis();
  bool useVectors = isVectorizable(op.getCombiner());
  if (useVectors && axis == getLaneDim(others) && others[axis] % 2 == 0)
    return emitScanAcrossLanes(op);
  useVectors &= axis != getLaneDim(others);
  int64_t count = std::exchange(others[axis], 1);
  for (Value result : op.getResults())
    define(result);

  forEachPoint(others, useVectors ? machine.loopLanes() : 1,
               [&](const Point &line) {
                 auto pointAt = [&](Expr step) {
                   Point point = line;
                   point.indices[axis] =
                       op.getReverse() ? index(count - 1) - step : step;
                   return point;
                 };
                 fold(
                     op.getCombiner(), index(count), 1, line.lanes,
                     [&](Expr step) {
                       Elements elements(*this);
                       Point point = pointAt(step);
                       Values values;
                       for (Value input : op.getInputs())
                         values.push_back(elements.allLanesAt(input, point));
                       return values;
                     },
                     [&](Expr step, ValueRange partial) {
                       for (auto [result, value] :
                            llvm::zip_equal(op.getResults(), partial))
                         assign(result, pointAt(step), value);
                     });
               });
}

} // namespace flagtree::cpu
