#include "Emit/Emitter.h"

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
  Region &combiner = op.getCombiner();
  for (Value result : op.getResults())
    define(result);

  forEachPoint(others, 1, [&](const Point &outer) {
    auto pointAt = [&](Expr step) {
      Point point(outer.indices, axis, lanes);
      point.indices[axis] =
          op.getReverse() ? index(count - lanes) - step : step;
      return point;
    };
    auto scanVector = [&](Expr step) {
      Elements elements(*this);
      Point point = pointAt(step);
      Values vectors =
          orient(llvm::map_to_vector(op.getInputs(), [&](Value input) {
            return elements.at(input, point);
          }));
      for (int64_t distance = 1; distance < lanes; distance *= 2) {
        Values pairs = shuffle(vectors, vectors, [&](int64_t i) {
          return std::max<int64_t>(i - distance, 0);
        });
        pairs.append(vectors);
        vectors =
            shuffle(vectors, combine(combiner, pairs, lanes),
                    [&](int64_t i) { return i < distance ? i : lanes + i; });
      }
      return vectors;
    };
    auto extend = [&](ValueRange both) {
      ValueRange earlier = both.take_front(op.getNumResults());
      Values pairs =
          shuffle(earlier, earlier, [&](int64_t) { return lanes - 1; });
      llvm::append_range(pairs, both.take_back(op.getNumResults()));
      return combine(combiner, pairs, lanes);
    };
    auto write = [&](Expr step, ValueRange vectors) {
      for (auto [result, value] :
           llvm::zip_equal(op.getResults(), orient(vectors)))
        assign(result, pointAt(step), value);
    };
    Fold{index(count),
         count,
         lanes,
         getLongestRun(combiner.front()),
         getTypes(combiner, lanes),
         scanVector,
         extend,
         write}
        .emit();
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

  Region &combiner = op.getCombiner();
  auto scanAxis = [&](const Point &outer) {
    auto pointAt = [&](Expr step) {
      Point point = outer;
      point.indices[axis] = op.getReverse() ? index(count - 1) - step : step;
      return point;
    };
    auto read = [&](Expr step) {
      Elements elements(*this);
      Point point = pointAt(step);
      return llvm::map_to_vector(op.getInputs(), [&](Value input) {
        return elements.allLanesAt(input, point);
      });
    };
    auto extend = [&](ValueRange pairs) {
      return combine(combiner, pairs, outer.lanes);
    };
    auto write = [&](Expr step, ValueRange partial) {
      for (auto [result, value] : llvm::zip_equal(op.getResults(), partial))
        assign(result, pointAt(step), value);
    };
    Fold{index(count),
         count,
         1,
         getLongestRun(combiner.front()),
         getTypes(combiner, outer.lanes),
         read,
         extend,
         write}
        .emit();
  };
  forEachPoint(others, useVectors ? machine.loopLanes() : 1, scanAxis);
}

} // namespace flagtree::cpu
