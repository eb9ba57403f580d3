#include "flagtree/SubTiles/Walk.h"
#include "Runs.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Transforms/Accesses.h"

using namespace mlir;

namespace flagtree {

Place Walk::getPlaceForElements(Value tile) const {
  return tiles.memory.readsIndicesFromMemory ? Place{{}, tiles.spill(tile)}
                                             : tiles.getPlace(tile);
}

Walk::Walk(Tiles &tiles, Operation *access, Root root, int preferredDim)
    : access(access), addresses(access->getOperand(0)),
      mask(access->getOperand(1)), root(root),
      element(getElementTypeOrSelf(getAccessedValue(access))), tiles(tiles),
      b(tiles.b), walked(getWhole(b, getShape(addresses))) {
  Sizes shape = getShape(addresses);
  SmallVector<int> dims{-1};
  for (int axis = shape.size(); axis-- > 0;)
    if (shape[axis] > 1)
      dims.insert(axis == preferredDim ? dims.begin() : dims.end(), axis);

  // Tracing into a block that is thrown away shows what would be found.
  SetVector<Value> found;
  for (int axis : dims) {
    Block trial;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&trial);
    auto note = [&](Value source, ValueRange) -> Value {
      if (!isTile(source))
        return tiles.emitter.scalar(source);
      found.insert(source);
      return trial.addArgument(getElementTypeOrSelf(source), b.getLoc());
    };
    RunTracer tracer(b, note, i64(b, 1));
    Values indices;
    for (size_t i = 0; i < shape.size(); ++i)
      indices.push_back(trial.addArgument(b.getI64Type(), b.getLoc()));
    Value slope = tracer.trace(addresses, indices, axis).slope;
    tracer.trace(mask, indices, axis);
    bool isDense = slope && isConstantIntValue(slope, getElementBytes(element));
    if (axis >= 0 && !tracer.isIrregular() &&
        (dim < 0 || (isDense && !isContiguous))) {
      dim = axis;
      isContiguous = isDense;
    }
  }
  for (Value leaf : found)
    leaves[leaf] = getPlaceForElements(leaf);
}

Walk &Walk::within(const Slice &part) {
  walked = part;
  return *this;
}

Expr Walk::getEnd() const {
  return Expr(b, walked.offsets[dim]) + walked.sizes[dim];
}

void Walk::remark() const {
  if (countElements(getShape(addresses)) == 1)
    return;
  if (dim >= 0)
    remarkDone(access->getLoc(), "block copy",
               "the " + describeAccess(access) +
                   " is one copy for each evenly spaced run along axis " +
                   Twine(dim));
  else
    remarkDeclined(
        access->getLoc(), "block copy",
        "the " + describeAccess(access) +
            " goes one element at a time, as its addresses or its mask are "
            "irregular along every axis",
        "give the tile an axis along which only tl.arange moves them");
}

Run Walk::traceRun(ValueRange indices, int64_t size,
                   bool needsUnitStride) const {
  auto readLeaf = [&](Value source, ValueRange at) -> Value {
    return isTile(source)
               ? tiles.read(leaves.find(source)->second, getShape(source), at)
               : tiles.emitter.scalar(source);
  };
  Expr longest = dim < 0 ? i64(b, 1) : (getEnd() - indices[dim]).min(size);
  RunTracer tracer(b, readLeaf, longest);
  Lane address = tracer.trace(addresses, indices, dim);
  Expr isActive(b, tracer.trace(mask, indices, dim).value),
      length = tracer.getLength();
  Expr stride = i64(b, 1);
  if (dim >= 0 && !isContiguous)
    stride = address.slope ? Expr(b, address.slope) >>
                                 llvm::Log2_64(getElementBytes(element))
                           : i64(b, 0);
  if (needsUnitStride) {
    length = (stride == 1).select(length, i64(b, 1));
    stride = i64(b, 1);
  }
  Window window{root,
                root.getOffset(b, address.value, element),
                {stride},
                {i64(b, 0)},
                {length},
                {size},
                Expr::constant(b, element, 0)};
  return {Values(indices), dim,      size,
          length,          isActive, window.onlyIf(isActive)};
}

void Walk::forEachRun(bool needsUnitStride,
                      function_ref<void(const Run &)> body) const {
  Sizes shape = walked.sizes;
  Shape row(shape.size(), 1);
  int64_t size = 1;
  if (dim >= 0) {
    // In a scratchpad, each element of a strided copy may take a whole block.
    int64_t room = tiles.limit / (isContiguous || needsUnitStride ? 2 : 8);
    size = std::min(row[dim] = shape[dim], std::max<int64_t>(room, 2));
  }
  forEachChunk(b, walked, row, [&](const Slice &part) {
    if (dim < 0)
      return body(traceRun(part.offsets, size, needsUnitStride));
    Values indices = part.offsets;
    createWhile(
        b, walked.offsets[dim],
        [&](ValueRange at) { return Expr(b, at[0]) < getEnd(); },
        [&](ValueRange at) {
          indices[dim] = at[0];
          Run run = traceRun(indices, size, needsUnitStride);
          body(run);
          return Values{run.length + at[0]};
        });
  });
}

Place Walk::prepare(Value value) const {
  if (!isTile(value))
    return {createSplat(b, tiles.emitter.scalar(value), 1), {}};
  return dim < 0 ? getPlaceForElements(value) : Place{{}, tiles.spill(value)};
}

Window Run::within(const Window &whole) const {
  return whole.getRun(length.getBuilder(), indices, dim, length, size);
}

Value Walk::readRun(const Place &place, const Run &run) const {
  if (run.dim < 0 && place.tensor)
    return createSplat(b, tiles.read(place, getShape(addresses), run.indices),
                       1);
  return tiles.memory.load(run.within(*place.window));
}

void Walk::gather(const Window &target, Value padding) const {
  forEachRun(/*needsUnitStride=*/false, [&](const Run &run) {
    Window source = run.window;
    source.padding = padding;
    tiles.memory.copyRun(run.within(target), source);
  });
}

void Walk::scatter(const Place &source) const {
  forEachRun(/*needsUnitStride=*/false, [&](const Run &run) {
    createIf(b, run.isActive, [&] {
      Window target = run.window.onlyIf(tiles.memory.mayWrite);
      if (run.dim >= 0)
        tiles.memory.copyRun(target, run.within(*source.window));
      else
        tiles.memory.store(target, readRun(source, run));
    });
  });
}

} // namespace flagtree
