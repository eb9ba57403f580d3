// Operations that combine elements along an axis, matrix products included.

#include "Converters.h"

using namespace mlir;
using namespace flagtree;

template <typename Old, typename New>
static Values takeCombiner(ImplicitLocOpBuilder &b, Old old, New replacement) {
  replacement.getCombiner().takeBody(old.getCombiner());
  Operation *terminator = replacement.getCombiner().front().getTerminator();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(terminator);
  tile::YieldOp::create(b, terminator->getOperands());
  terminator->erase();
  return replacement.getResults();
}

/// Every input precision asks for at most the `f32` product, which this is.
template <typename Matmul>
static Values createMatmul(ImplicitLocOpBuilder &b, tt::DotOp dot) {
  return Matmul::create(b, dot.getType(), ValueRange{dot.getA(), dot.getB()},
                        ValueRange{dot.getC()})
      ->getResults();
}

Converted flagtree::convertReduction(ImplicitLocOpBuilder &b, Operation *op) {
  return OpSwitch(op)
      .Case([&](tt::ReduceOp reduce) {
        return takeCombiner(b, reduce,
                            tile::ReduceOp::create(b, op->getResultTypes(),
                                                   reduce.getSrcs(),
                                                   reduce.getAxis()));
      })
      .Case([&](tt::ScanOp scan) {
        return takeCombiner(b, scan,
                            tile::ScanOp::create(b, op->getResultTypes(),
                                                 scan.getSrcs(), scan.getAxis(),
                                                 scan.getReverse()));
      })
      .Case([&](tt::HistogramOp histogram) {
        Value input = histogram.getSrc();
        return Values{tile::HistogramOp::create(
            b, histogram.getType(), input,
            getMaskOrTrue(b, histogram.getMask(), input))};
      })
      .Case([&](tt::DotOp dot) {
        return getShape(dot).size() == 2
                   ? createMatmul<linalg::MatmulOp>(b, dot)
                   : createMatmul<linalg::BatchMatmulOp>(b, dot);
      })
      .Default(std::nullopt);
}
