// Dots for which the runtime has no routine. A panel of the right operand, a
// few vectors wide, is packed so that it stays in the first-level cache. Then
// blocks of the result, as many rows as the registers hold, are each
// accumulated over the whole depth.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {

static Value multiplyAdd(Builder &b, Value lhs, Value rhs, Value sum) {
  if (!isFloat(sum))
    return Expr(b, lhs) * rhs + sum;
  return LLVM::FMulAddOp::create(b, lhs, rhs, sum);
}

void Emitter::emitMatmul(Operation *op) {
  if (auto routine = op->getAttrOfType<StringAttr>(kRoutineAttr))
    return callDot(op, routine);
  Value rhs = op->getOperand(1), accumulator = op->getOperand(2);
  View lhs = materialize(op->getOperand(0)), result = define(op->getResult(0));
  ArrayRef<int64_t> shape = result.type.getShape();
  int64_t rows = shape.end()[-2], columns = shape.back();
  int64_t depth = lhs.type.getShape().back();
  Type element = result.type.getElementType();

  int64_t lanes =
      chooseLanes(columns, machine.vectorBytes / getElementBytes(element));
  int64_t vectors = chooseLanes(columns / lanes, machine.registers / 8);
  // Besides the block, registers hold a row of the panel and two operands.
  int64_t blockRows =
      std::min((machine.registers - vectors - 2) / vectors, rows);
  remarkDone(op->getLoc(), "dot",
             "the dot keeps a " + describeShape({blockRows, vectors * lanes}) +
                 " block of its result in registers, as vectors of " +
                 Twine(lanes));
  View panel = View::allocate(
      b, RankedTensorType::get({depth, vectors * lanes}, element));

  forEachPoint(shape.drop_back(2), 1, [&](const Point &batch) {
    auto at = [&](Value row, Value column, int64_t width) {
      Values indices = batch.indices;
      indices.append({row, column});
      return Point(indices, shape.size() - 1, width);
    };
    auto inPanel = [&](Value k, int64_t vector) {
      return Point({k, index(vector * lanes)}, 1, lanes);
    };

    auto multiplyBlock = [&](Expr firstRow, Expr firstColumn, int64_t count) {
      SmallVector<Point> block;
      Values sums;
      Elements elements(*this);
      for (int64_t row = 0; row < count; ++row) {
        Value rowIndex = firstRow + row;
        for (int64_t vector = 0; vector < vectors; ++vector) {
          block.push_back(at(rowIndex, firstColumn + vector * lanes, lanes));
          sums.push_back(elements.allLanesAt(accumulator, block.back()));
        }
      }
      sums = createLoop(
          index(0), index(depth), 1, sums, [&](Expr k, ValueRange partial) {
            Values right, updated;
            for (int64_t vector = 0; vector < vectors; ++vector)
              right.push_back(panel.read(b, inPanel(k, vector)));
            for (int64_t row = 0; row < count; ++row) {
              Value left =
                  spread(b, lhs.read(b, at(firstRow + row, k, 1)), lanes);
              for (Value vector : right)
                updated.push_back(
                    multiplyAdd(b, left, vector, partial[updated.size()]));
            }
            return updated;
          });
      for (auto [point, sum] : llvm::zip_equal(block, sums))
        result.write(b, point, sum);
    };

    createLoop(index(0), index(columns), vectors * lanes, [&](Expr column) {
      createLoop(index(0), index(depth), 1, [&](Expr k) {
        Elements elements(*this);
        for (int64_t vector = 0; vector < vectors; ++vector)
          panel.write(b, inPanel(k, vector),
                      elements.at(rhs, at(k, column + vector * lanes, lanes)));
      });
      int64_t leftOver = rows % blockRows;
      createLoop(index(0), index(rows - leftOver), blockRows,
                 [&](Expr row) { multiplyBlock(row, column, blockRows); });
      if (leftOver)
        multiplyBlock(index(rows - leftOver), column, leftOver);
    });
  });
}

} // namespace flagtree::cpu
