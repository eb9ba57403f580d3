// A `tl.gather` within rows is an instruction of some chips. One whose indices
// only count along its axis takes whole rows, or a stretch of each row. That is
// a few block copies in the spill area.

#include "Runs.h"
#include "flagtree/SubTiles/Tiles.h"
#include "flagtree/Support/Remarks.h"

using namespace mlir;

namespace flagtree {

namespace {
struct Pick {
  Value source, indices;
  int axis = -1;
};
} // namespace

/// Matches what `tt.gather` is lowered to.
static std::optional<Pick> matchPick(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || generic.getInputs().size() != 1 || op->getNumResults() != 1 ||
      !generic.getIndexingMapsArray()[0].isIdentity() ||
      !isMemoryEffectFree(op))
    return std::nullopt;
  Block &body = *generic.getBody();
  auto extract = body.back().getOperand(0).getDefiningOp<tensor::ExtractOp>();
  if (!extract || getElementBits(body.getArgument(0).getType()) < 32)
    return std::nullopt;
  Pick pick{extract.getTensor(), generic.getInputs()[0]};
  Sizes from = getShape(pick.source), to = getShape(pick.indices);
  if (from.size() != to.size())
    return std::nullopt;
  for (auto [dim, index] : llvm::enumerate(extract.getIndices())) {
    auto own = index.getDefiningOp<linalg::IndexOp>();
    if (from[dim] == to[dim] &&
        (own ? own.getDim() == dim
             : to[dim] == 1 && isConstantIntValue(index, 0)))
      continue;
    auto wrap = index.getDefiningOp<arith::AndIOp>();
    auto cast =
        wrap ? wrap.getLhs().getDefiningOp<arith::IndexCastUIOp>() : nullptr;
    if (pick.axis >= 0 || !cast || cast.getIn() != body.getArgument(0) ||
        !isConstantIntValue(wrap.getRhs(), from[dim] - 1))
      return std::nullopt;
    pick.axis = dim;
  }
  return pick.axis < 0 ? std::nullopt : std::optional(pick);
}

/// The most elements along the axis that one copy can take, or 0 if copies do
/// not serve. Tracing into a block that is thrown away shows that.
static int64_t findLongestRun(Tiles &tiles, const Pick &pick) {
  constexpr int64_t kShortestRow = 8;
  Builder &b = tiles.b;
  Block trial;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(&trial);
  Sizes shape = getShape(pick.indices);
  bool readsTile = false, isConsecutive = false;
  auto read = [&](Value source, ValueRange) -> Value {
    readsTile |= isTile(source);
    return trial.addArgument(getElementTypeOrSelf(source), b.getLoc());
  };
  Values at;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    at.push_back(trial.addArgument(b.getI64Type(), b.getLoc()));
  for (auto [dim, size] : llvm::enumerate(shape)) {
    RunTracer tracer(b, read, i64(b, size));
    Value slope = tracer.trace(pick.indices, at, dim).slope;
    if (int(dim) == pick.axis)
      isConsecutive =
          slope && !tracer.isIrregular() && isConstantIntValue(slope, 1);
    else if (slope || tracer.isIrregular() ||
             tracer.getLength().getConstant() != size)
      return 0;
  }
  int64_t length = isConsecutive ? std::min(shape[pick.axis],
                                            getShape(pick.source)[pick.axis])
                                 : 1;
  int64_t row = length * countElements(shape.drop_front(pick.axis + 1));
  return readsTile || row < kShortestRow ? 0 : length;
}

/// False unless the chip can pick from whole rows of the source.
static bool pickOnChip(Tiles &tiles, const Pick &pick, Value result) {
  Builder &b = tiles.b;
  Sizes from = getShape(pick.source);
  int64_t size = from[pick.axis];
  Shape rows = getChunk(tiles.getOwnPart(result).sizes, tiles.limit);
  if (std::exchange(rows[pick.axis], size) == 1 || size == 1 ||
      countElements(from.drop_front(pick.axis + 1)) > 1 ||
      !tiles.isSmall(rows) ||
      !tiles.memory.canPick(getElementTypeOrSelf(result)))
    return false;
  remarkDone(result.getLoc(), "vector unit", "the gather is a built-in one");
  tiles.define(result, [&](Slice part) {
    Expr indices(b, tiles.slice(pick.indices, part)[0]);
    part.offsets[pick.axis] = i64(b, 0);
    part.sizes = rows;
    return Values{tiles.memory.pick(tiles.slice(pick.source, part)[0],
                                    indices.to(b.getI32Type()) & (size - 1))};
  });
  return true;
}

bool Tiles::storePicked(Operation *op) {
  std::optional<Pick> pick = matchPick(op);
  if (pick && pickOnChip(*this, *pick, op->getResult(0)))
    return true;
  int64_t longest = pick ? findLongestRun(*this, *pick) : 0;
  if (!longest)
    return false;
  int axis = pick->axis;
  remarkDone(op->getLoc(), "block copy",
             "the part of the tile is taken through global memory, in runs "
             "along axis " +
                 Twine(axis));
  Value result = op->getResult(0);
  Window source = spill(pick->source),
         buffer =
             memory.allocate(getShape(result), getElementTypeOrSelf(result));
  int64_t size = source.shape[axis], end = buffer.shape[axis];
  auto read = [&](Value scalar, ValueRange) -> Value {
    return emitter.scalar(scalar);
  };
  auto copyRun = [&](ValueRange done) {
    Expr position(b, done[0]);
    Values at = getWhole(b, buffer.shape).offsets;
    at[axis] = position;
    RunTracer tracer(b, read, (i64(b, end) - position).min(longest));
    Expr start =
        Expr(b, tracer.trace(pick->indices, at, longest > 1 ? axis : -1).value)
            .to(b.getI64Type()) &
        (size - 1);
    Expr length =
        longest > 1 ? tracer.getLength().min(i64(b, size) - start) : i64(b, 1);
    auto cut = [&](Window window, Expr from) {
      window.offset = from * window.strides[axis] + window.offset;
      window.shape[axis] = longest;
      window.upper[axis] = length;
      return window;
    };
    copy(cut(buffer, position), cut(source, start));
    return Values{position + length};
  };
  createWhile(
      b, Value(i64(b, 0)),
      [&](ValueRange done) { return Expr(b, done[0]) < end; }, copyRun);
  defineFrom(result, buffer);
  return true;
}

} // namespace flagtree
