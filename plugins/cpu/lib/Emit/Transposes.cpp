// A matrix is transposed in squares, with one register for each row of them.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {

/// Shuffles are cheapest within so many bytes of a register.
static constexpr int64_t kSpanBytes = 16, kLongestSide = 16;

/// `source` gives each lane of the result, where those of `second` count on.
static Value shuffle(Builder &b, Value first, Value second,
                     function_ref<int64_t(int64_t)> source) {
  return vector::ShuffleOp::create(
      b, first, second,
      llvm::map_to_vector(llvm::seq(getLanes(first)), source));
}

/// The rows may hold several squares side by side.
static Values transposeSquares(Builder &b, Values rows, int64_t span) {
  int64_t side = rows.size(), lanes = getLanes(rows[0]);
  // Interleaving transposes each small square of `span` rows in its place.
  for (int64_t round = 1; round < span; round *= 2) {
    Values mixed;
    for (int64_t row = 0; row < side; ++row) {
      int64_t first = row / span * span + row % span / 2;
      mixed.push_back(
          shuffle(b, rows[first], rows[first + span / 2], [&](int64_t lane) {
            return lane % 2 * lanes + lane / span * span + row % 2 * span / 2 +
                   lane % span / 2;
          }));
    }
    rows = mixed;
  }
  // Then ever larger squares change places across the diagonal.
  for (int64_t size = span; size < side; size *= 2) {
    Values mixed;
    for (int64_t row = 0; row < side; ++row)
      mixed.push_back(
          shuffle(b, rows[row & ~size], rows[row | size], [&](int64_t lane) {
            return (lane & size ? lanes : 0) + (lane & ~size) + (row & size);
          }));
    rows = mixed;
  }
  return rows;
}

void Emitter::transposeMatrix(const View &source, const View &result) {
  ArrayRef<int64_t> shape = source.type.getShape();
  int64_t bytes = getElementBytes(source.type),
          lanes = chooseLanes(shape[1], std::min(machine.vectorBytes / bytes,
                                                 machine.loopLanes())),
          side = chooseLanes(shape[0], std::min(lanes, kLongestSide));
  createLoop(index(0), index(shape[0]), side, [&](Expr row) {
    createLoop(index(0), index(shape[1]), lanes, [&](Expr column) {
      Values rows;
      for (int64_t i = 0; i < side; ++i)
        rows.push_back(source.read(b, {{row + i, column}, 1, lanes}));
      rows = transposeSquares(b, rows, std::min(side, kSpanBytes / bytes));
      for (int64_t i = 0; i < lanes; ++i) {
        int64_t first = i / side * side;
        result.write(
            b, {{column + i, row}, 1, side},
            pickLanes(b, rows[i % side],
                      llvm::to_vector(llvm::seq(first, first + side))));
      }
    });
  });
}

void Emitter::emitTranspose(linalg::TransposeOp op) {
  View source = views.lookup(op.getInput());
  if (!source.data)
    source = materialize(op.getInput());
  transposeMatrix(source, define(op->getResult(0)));
}

} // namespace flagtree::cpu
