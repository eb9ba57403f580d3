// Round `s` of a scan combines each element with the one that is `2^s` before
// it.

#include "flagtree/SubTiles/Tiles.h"
#include "flagtree/Support/Remarks.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree {

/// Where `mask` holds, combines what comes `earlier` with the tensors `own`.
static Values combineWhere(Tiles &tiles, tile::ScanOp scan, Expr mask,
                           Values earlier, ValueRange own, const Slice &part) {
  llvm::append_range(earlier, own);
  Values results = tiles.map(scan.getCombiner().front(), earlier, part, mask);
  for (auto [result, kept] : llvm::zip_equal(results, own))
    result = mask.select(result, kept);
  return results;
}

static Values pickFromEach(Scratchpad &memory, ValueRange tensors,
                           Value indices) {
  return llvm::map_to_vector(
      tensors, [&](Value tensor) { return memory.pick(tensor, indices); });
}

/// Scans tensors of `sizes` along their last dimension.
static Values scanRows(Tiles &tiles, tile::ScanOp scan, ValueRange tensors,
                       Sizes sizes) {
  Builder &b = tiles.b;
  Slice whole = getWhole(b, sizes);
  auto round = [&](Expr step, ValueRange own) {
    Expr distance = (i64(b, 1) << step).to(b.getI32Type());
    Expr from = Expr(b, createPositions(b, whole, sizes.size() - 1)) +
                createSplat(b, scan.getReverse() ? distance : -distance, sizes);
    Values earlier = pickFromEach(tiles.memory, own, from & (sizes.back() - 1));
    return combineWhere(tiles, scan,
                        scan.getReverse() ? from < sizes.back() : from >= 0,
                        earlier, own, whole);
  };
  return createLoop(i64(b, 0), i64(b, llvm::Log2_64(sizes.back())), 1, tensors,
                    round);
}

/// Each sub-tile is transposed so that the axis is its last, scanned, and
/// combined with the end of the one before it.
bool Tiles::scanOnChip(tile::ScanOp scan) {
  constexpr int64_t kShortestTransposedRow = 16;
  int64_t axis = scan.getAxis();
  Shape shape(getShape(scan.getOperand(0)));
  Shape order = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
  std::swap(order[axis], order.back());
  Shape rows = getChunk(applyPermutation(shape, order), limit),
        chunk = applyPermutation(rows, order);
  bool transposes = !llvm::is_sorted(squeezeOrder(chunk, order));
  auto elements = llvm::map_to_vector(
      scan.getInputs(), [](Value tile) { return getElementTypeOrSelf(tile); });
  if (rows.back() < (transposes ? kShortestTransposedRow : 2) ||
      !isSmall(chunk) ||
      !llvm::all_of(elements, [&](Type each) { return memory.canPick(each); }))
    return false;

  auto transpose = [&](Value tensor, Sizes sizes) {
    return transposes ? memory.transpose(tensor, sizes, order) : tensor;
  };
  auto scanPart = [&](const Slice &part) {
    Values tensors = slice(scan.getInputs(), part);
    for (Value &tensor : tensors)
      tensor = transpose(tensor, chunk);
    return scanRows(*this, scan, tensors, rows);
  };
  remarkDone(scan.getLoc(), "vector unit",
             "the scan's rounds stay on the chip");
  if (chunk == shape) {
    for (auto [result, tensor] :
         llvm::zip_equal(scan.getResults(), scanPart(getWhole(b, shape))))
      setTensor(result, transpose(tensor, rows));
    return true;
  }

  SmallVector<Window, 1> buffers;
  for (Type element : elements)
    buffers.push_back(memory.allocate(shape, element));
  int64_t length = shape[axis], step = chunk[axis];
  Shape lines = chunk;
  lines[axis] = length;
  forEachChunk(b, shape, lines, [&](Slice part) {
    part.sizes = chunk;
    auto scanNext = [&](Expr done, ValueRange ends) {
      part.offsets[axis] =
          scan.getReverse() ? i64(b, length - step) - done : done;
      Values tensors = scanPart(part);
      if (!ends.empty())
        tensors = combineWhere(*this, scan, {b, createSplat(b, done > 0, rows)},
                               ends, tensors, getWhole(b, rows));
      for (auto [buffer, tensor] : llvm::zip_equal(buffers, tensors))
        memory.store(buffer.slice(b, part), transpose(tensor, rows));
      Value end = i32(b, scan.getReverse() ? 0 : step - 1);
      return ends.empty()
                 ? Values()
                 : pickFromEach(memory, tensors, createSplat(b, end, rows));
    };
    Values ends;
    if (step < length)
      for (Type element : elements)
        ends.push_back(createSplat(b, Expr::constant(b, element, 0), rows));
    createLoop(i64(b, 0), i64(b, length), step, ends, scanNext);
  });
  for (auto [result, buffer] : llvm::zip_equal(scan.getResults(), buffers))
    defineFrom(result, buffer);
  return true;
}

/// Each round reads the last one's copy of the tile at an offset.
void Tiles::scanInSpillArea(tile::ScanOp scan) {
  int64_t axis = scan.getAxis();
  Sizes shape = getShape(scan.getOperand(0));
  int64_t length = shape[axis], steps = llvm::Log2_64(length),
          count = countElements(shape);
  SmallVector<Window, 1> buffers;
  for (Value input : scan.getInputs()) {
    buffers.push_back(
        memory.allocate(shape, getElementTypeOrSelf(input), -1, /*copies=*/2));
    write(buffers.back(), input);
  }
  auto getCopy = [&](Window buffer, Expr step) {
    buffer.offset = (step & 1) * count + buffer.offset;
    return buffer;
  };
  createLoop(i64(b, 0), i64(b, steps), 1, [&](Expr step) {
    Expr distance = i64(b, 1) << step, rest = i64(b, length) - distance;
    forEachChunk(b, shape, getChunk(shape, limit), [&](const Slice &part) {
      Values earlier, own;
      for (const Window &buffer : buffers) {
        Window from = getCopy(buffer, step), moved = from;
        moved.offset =
            (scan.getReverse() ? distance : -distance) * from.strides[axis] +
            from.offset;
        (scan.getReverse() ? moved.upper : moved.lower)[axis] =
            scan.getReverse() ? rest : distance;
        earlier.push_back(memory.load(moved.slice(b, part)));
        own.push_back(memory.load(from.slice(b, part)));
      }
      Expr positions(b, createPositions(b, part, axis));
      Value edge = createSplat(
          b, (scan.getReverse() ? rest : distance).to(b.getI32Type()),
          part.sizes);
      Expr hasEarlier =
          scan.getReverse() ? positions < edge : positions >= edge;
      for (auto [buffer, tensor] :
           llvm::zip_equal(buffers, combineWhere(*this, scan, hasEarlier,
                                                 earlier, own, part)))
        memory.store(getCopy(buffer, step + 1).slice(b, part), tensor);
    });
  });
  for (auto [result, buffer] : llvm::zip_equal(scan.getResults(), buffers))
    defineFrom(result, getCopy(buffer, i64(b, steps)));
}

void Tiles::scan(tile::ScanOp scan) {
  if (scanOnChip(scan))
    return;
  remarkDeclined(scan.getLoc(), "vector unit",
                 "each round of the scan passes through global memory");
  scanInSpillArea(scan);
}

} // namespace flagtree
