#include "flagtree/SubTiles/Tiles.h"
#include "flagtree/Support/Remarks.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree {

void Tiles::refuse(Operation *op, const Twine &reason) {
  if (!std::exchange(emitter.isRefused, true))
    op->emitOpError(reason);
  // The rest of the kernel is still emitted, and thrown away.
  for (Value result : op->getResults()) {
    if (isTile(result))
      places[result] = {
          {}, memory.allocate(getShape(result), getElementTypeOrSelf(result))};
    else
      emitter.scalars.map(result, Expr::constant(b, result.getType(), 0));
  }
}

Slice Tiles::getOwnPart(Sizes shape, int axis) const {
  Slice part = getWhole(b, shape);
  if (axis != Division::kWhole)
    part.offsets[axis] = Expr(b, memory.pairIndex) * (part.sizes[axis] /= 2);
  return part;
}

Window Tiles::allocate(Value tile) {
  return locate(tile,
                memory.allocate(getShape(tile), getElementTypeOrSelf(tile)));
}

void Tiles::store(Operation *op) {
  if (!isSliceable(op))
    return storeReshaped(op);
  if (isInterleaving(op))
    return storeInterleaved(op);
  if (storePicked(op))
    return;
  define(op->getResults(), [&](const Slice &part) {
    slices.clear();
    return compute(op, part);
  });
}

/// Through the spill area, as rows are padded in a scratchpad.
void Tiles::storeReshaped(Operation *op) {
  Value source = op->getOperand(0), result = op->getResult(0);
  Type element = getElementTypeOrSelf(result);
  Window buffer = memory.allocate(getShape(result), element);
  Window before = buffer;
  before.shape = Shape(getShape(source));
  before.lower = getWhole(b, before.shape).offsets;
  auto toValue = [&](int64_t number) -> Value { return i64(b, number); };
  before.upper = llvm::map_to_vector(before.shape, toValue);
  before.strides = llvm::map_to_vector(computeStrides(before.shape), toValue);
  write(before, source);
  defineFrom(result, buffer);
}

/// The two tiles lie one after the other, and only the window interleaves them.
void Tiles::storeInterleaved(Operation *op) {
  Value tile = op->getResult(0);
  Shape shape(getShape(tile)), half = shape;
  half.back() = 1;
  Window buffer = memory.allocate(half, getElementTypeOrSelf(tile), -1,
                                  /*copies=*/shape.back());
  buffer.shape = shape;
  buffer.upper.back() = i64(b, shape.back());
  buffer.strides.back() = i64(b, countElements(half));
  forEachChunk(b, shape, getChunk(half, limit), [&](const Slice &part) {
    slices.clear();
    memory.store(buffer.slice(b, part), compute(op, part)[0]);
  });
  places[tile] = {{}, buffer};
}

void Tiles::setTensor(Value tile, Value tensor) {
  Block::iterator next = b.getInsertionPoint();
  places[tile] = {tensor,
                  {},
                  b.getBlock(),
                  next == b.getBlock()->begin() ? nullptr : &*std::prev(next)};
}

void Tiles::remarkSpill(Sizes shape) {
  remarkDeclined(
      b.getLoc(), "on chip",
      "the " + describeShape(shape) + " tile is spilled to global memory",
      "a tile of up to " + Twine(limit) + " elements stays in " + memory.name);
}

void Tiles::define(ValueRange tiles,
                   function_ref<Values(const Slice &)> compute) {
  Slice own = getOwnPart(tiles[0]);
  if (isSmall(own.sizes)) {
    for (auto [tile, tensor] : llvm::zip_equal(tiles, compute(own)))
      setTensor(tile, tensor);
    return;
  }
  remarkSpill(getShape(tiles[0]));
  SmallVector<Window, 1> buffers;
  for (Value tile : tiles)
    buffers.push_back(allocate(tile));
  forEachChunk(b, own, getChunk(own.sizes, limit), [&](const Slice &part) {
    for (auto [buffer, tensor] : llvm::zip_equal(buffers, compute(part)))
      memory.store(buffer.slice(b, part), tensor);
  });
  for (auto [tile, buffer] : llvm::zip_equal(tiles, buffers))
    places[tile] = {{}, buffer};
}

void Tiles::defineFrom(Value source, const Window &window) {
  if (!isTile(source))
    return emitter.scalars.map(source, extractOnly(b, memory.load(window)));
  Window own = window.slice(b, getOwnPart(source));
  places[source] = {isSmall(own.shape) ? memory.load(own) : Value(), window};
}

/// Sub-tiles with long rows along the dimension that is contiguous in `window`.
static Shape getChunkFor(const Window &window, Shape shape, int64_t limit) {
  int unit = window.findUnitDim();
  if (unit < 0 || getChunk(shape, limit) == shape)
    return getChunk(shape, limit);
  std::swap(shape[unit], shape.back());
  Shape chunk = getChunk(shape, limit);
  std::swap(chunk[unit], chunk.back());
  return getChunk(chunk, limit);
}

Shape Tiles::write(const Window &target, Value tile, const Slice &own) {
  Shape chunk = getChunkFor(target, own.sizes, limit);
  forEachChunk(b, own, chunk, [&](const Slice &part) {
    memory.store(target.slice(b, part), slice(tile, part)[0]);
  });
  return chunk;
}

void Tiles::copy(const Window &target, const Window &source) {
  // With the contiguous dimension last, nothing is transposed on the way.
  Shape order = llvm::to_vector(llvm::seq<int64_t>(source.shape.size()));
  if (int unit = source.findUnitDim(); unit >= 0)
    std::swap(order[unit], order.back());
  Window from = source.permute(order).asStored(b),
         to = target.permute(order).asStored(b);
  forEachChunk(
      b, from.shape, getChunk(from.shape, limit), [&](const Slice &part) {
        memory.store(to.slice(b, part), memory.load(from.slice(b, part)));
      });
}

std::optional<Window> Tiles::findWindow(Value tile) {
  if (auto place = places.find(tile); place != places.end())
    return place->second.window;
  Operation *op = tile.getDefiningOp();
  auto transpose = dyn_cast<linalg::TransposeOp>(op);
  std::optional<Window> source =
      transpose || isSqueeze(op) ? findWindow(op->getOperand(0)) : std::nullopt;
  if (!source)
    return std::nullopt;
  return transpose ? source->permute(transpose.getPermutation())
                   : source->reshape(b, getShape(tile));
}

Window Tiles::spill(Value tile) {
  Place place = places.lookup(tile);
  if (place.window && !isRecomputed(tile))
    return *place.window;
  OpBuilder::InsertionGuard guard(b);
  if (!place.tensor) {
    Window buffer = allocate(tile);
    write(buffer, tile);
    return buffer;
  }
  // Done where the tensor is made, it serves every later use.
  if (place.after)
    b.setInsertionPointAfter(place.after);
  else
    b.setInsertionPointToStart(place.block);
  Window buffer = allocate(tile);
  memory.store(buffer.slice(b, getOwnPart(tile)), place.tensor);
  return *(places[tile].window = buffer);
}

Place Tiles::getPlace(Value tile) {
  if (division.isHalved(tile))
    return {{}, spill(tile)};
  if (!isRecomputed(tile))
    return places.lookup(tile);
  if (isSmall(getShape(tile)))
    return {slice(tile, getWhole(b, getShape(tile)))[0], {}};
  return {{}, spill(tile)};
}

Value Tiles::read(const Place &place, Sizes shape, ValueRange indices) {
  return place.tensor
             ? extractElement(b, place.tensor, shape, indices)
             : memory.loadScalar(*place.window, indices, /*uncached=*/true);
}

} // namespace flagtree
