#include "flagtree/SubTiles/Tensors.h"
#include "flagtree/Transforms/Extremes.h"
#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {

#define GEN_PASS_DEF_PREPARESUBTILES
#include "flagtree/Transforms/Passes.h.inc"

static void simplifyGather(Builder &b, tile::GatherOp gather) {
  Value other = gather.getOther();
  // A fallback pads as its window does.
  if (isa<tile::LoadOp>(gather->getParentOp()) || !isTile(other) ||
      other.getDefiningOp<tensor::SplatOp>() ||
      matchPattern(other, m_Constant()))
    return;
  gather.getOtherMutable().set(Expr(b, other).like(0));
  b.setInsertionPointAfter(gather);
  auto padded = arith::SelectOp::create(b, gather.getMask(), gather, other);
  gather.getResult().replaceAllUsesExcept(padded, padded);
}

static void expandHistogram(Builder &b, tile::HistogramOp histogram) {
  Type count = getElementTypeOrSelf(histogram.getType());
  int64_t bins = getShape(histogram)[0],
          size = countElements(getShape(histogram.getInput()));
  auto spread = [&](Value vector, int64_t dim) {
    Value empty = createEmpty(
        b, RankedTensorType::get({bins, size}, getElementTypeOrSelf(vector)));
    return Expr(
        b, linalg::BroadcastOp::create(b, vector, empty, dim)->getResult(0));
  };
  Expr values(b, reshape(b, histogram.getInput(), size));
  if (getElementBits(values.getType()) < 32)
    values = values.unsignedTo(b.getI32Type());
  values = Expr(b, reshape(b, histogram.getMask(), size))
               .select(values, values.like(-1));
  Value numbers = Expr(b, createPositions(b, getWhole(b, bins), 0))
                      .to(getElementTypeOrSelf(values));
  Value matches = (spread(values, 0) == spread(numbers, 1)).unsignedTo(count);
  replaceOp(histogram, createReduce(b, histogram.getType(), matches, 1,
                                    [](Expr x, Value y) { return x + y; }));
}

namespace {
struct PrepareSubTiles : impl::PrepareSubTilesBase<PrepareSubTiles> {
  void runOnOperation() override {
    rewriteEach<tile::GatherOp>(getOperation(), simplifyGather);
    rewriteEach<tile::HistogramOp>(getOperation(), expandHistogram);
    rewriteEach<tile::ReduceOp>(getOperation(),
                                [](Builder &b, tile::ReduceOp op) {
                                  simplifyExtremum(b, op, /*isInOrder=*/false);
                                });
  }
};
} // namespace

} // namespace flagtree
