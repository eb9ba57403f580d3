#include "Fit/Emitter.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::ascend {

LogicalResult Emitter::emitKernel(Block &body, ValueRange arguments) {
  scalars.map(body.getArguments(), arguments);
  findLimits(body);
  emitBlock(body);
  return failure(refused);
}

void Emitter::refuse(Operation *op, const Twine &reason) {
  if (!std::exchange(refused, true))
    op->emitOpError(reason);
  // The rest of the kernel is still emitted, and thrown away.
  for (Value result : op->getResults()) {
    if (isTile(result))
      places[result] = {
          {}, memory.allocate(getShape(result), getElementTypeOrSelf(result))};
    else
      scalars.map(result, Expr::constant(b, result.getType(), 0));
  }
}

Values Emitter::emitBlock(Block &block, function_ref<Values()> finish) {
  size_t outerLoads = pendingLoads.size();
  Value outerStrays = hasStrayed;
  Location outer = b.getLoc();
  for (Operation &op : block.without_terminator()) {
    b.setLoc(op.getLoc());
    emit(&op);
  }
  b.setLoc(outer);
  Values results = finish ? finish() : Values();
  pendingLoads.truncate(outerLoads);
  // Programs need no order among themselves.
  if (!isa<func::FuncOp>(block.getParentOp()))
    forgetStrays(outerStrays);
  return results;
}

Values Emitter::getScalars(ValueRange sources) {
  return llvm::map_to_vector(
      sources, [&](Value source) { return scalars.lookup(source); });
}

void Emitter::emit(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](tile::LoadOp load) { emitLoad(load); })
      .Case([&](tile::StoreOp store) { emitStore(store); })
      .Case([&](tile::GatherOp gather) { emitGather(gather); })
      .Case([&](tile::ScatterOp scatter) { emitScatter(scatter); })
      .Case([&](tile::AtomicOp atomic) { emitAtomic(atomic); })
      .Case([&](tile::BarrierOp) { memory.barrier(); })
      .Case([&](tile::ClockOp clock) { emitClock(clock); })
      .Case([&](tile::ReduceOp reduce) { emitReduce(reduce); })
      .Case([&](tile::ScanOp scan) { emitScan(scan); })
      .Case<linalg::MatmulOp, linalg::BatchMatmulOp>([&](auto) { emitDot(op); })
      .Case([&](scf::ForOp loop) {
        if (findSum(loop))
          emitAccumulation(loop);
        else
          emitFor(loop);
      })
      .Case([&](scf::WhileOp loop) { emitWhile(loop); })
      .Case([&](scf::IfOp branch) {
        emitBranches(op, Value(scalar(branch.getCondition())),
                     {&branch.getThenRegion(), &branch.getElseRegion()});
      })
      .Case([&](scf::IndexSwitchOp choice) {
        Values conditions;
        for (int64_t number : choice.getCases())
          conditions.push_back(scalar(choice.getArg()) == number);
        SmallVector<Region *> regions(
            llvm::make_pointer_range(choice.getCaseRegions()));
        regions.push_back(&choice.getDefaultRegion());
        emitBranches(op, conditions, regions);
      })
      .Case([&](linalg::IndexOp index) {
        scalars.map(index.getResult(), toIndex(b, position[index.getDim()]));
      })
      .Case([&](tensor::ExtractOp extract) {
        Values indices = getScalars(extract.getIndices());
        for (Value &index : indices)
          index = Expr(b, index).to(b.getI64Type());
        Value tile = extract.getTensor();
        scalars.map(extract.getResult(),
                    read(getPlace(tile), getShape(tile), indices));
      })
      .Default([&](Operation *) {
        if (!isSliceable(op) && isReshape(op))
          return emitReshape(op);
        if (!isSliceable(op))
          return refuse(op, "is not supported on Ascend");
        if (interleavesMatrices(op))
          return emitInterleaving(op);
        if (!isTile(op->getResult(0)))
          b.clone(*op, scalars);
        else if (!plan.isLazy(op->getResult(0)))
          define(op->getResults(), [&](const Slice &part) {
            slices.clear();
            return compute(op, part);
          });
      });
}

/// Through the spill area: the vendor's compiler often fails on one on the
/// chip.
void Emitter::emitReshape(Operation *op) {
  Value source = op->getOperand(0), result = op->getResult(0);
  Type element = getElementTypeOrSelf(result);
  Window home = memory.allocate(getShape(result), element);
  Window before = home;
  before.shape = Shape(getShape(source));
  before.lower = getWhole(b, before.shape).offsets;
  auto toValue = [&](int64_t number) -> Value { return i64(b, number); };
  before.upper = llvm::map_to_vector(before.shape, toValue);
  before.strides = llvm::map_to_vector(computeStrides(before.shape), toValue);
  write(before, source);
  defineFrom(result, home);
}

/// The matrices lie one after the other, and only the window interleaves them.
void Emitter::emitInterleaving(Operation *op) {
  Value tile = op->getResult(0);
  Shape shape(getShape(tile)), matrix = shape;
  matrix.back() = 1;
  Window home = memory.allocate(matrix, getElementTypeOrSelf(tile), -1,
                                /*copies=*/shape.back());
  home.shape = shape;
  home.upper.back() = i64(b, shape.back());
  home.strides.back() = i64(b, countElements(matrix));
  forEachChunk(b, shape, getChunk(matrix, plan.getLimit()),
               [&](const Slice &part) {
                 slices.clear();
                 memory.store(home.slice(b, part), compute(op, part)[0]);
               });
  places[tile] = {{}, home};
}

void Emitter::setTensor(Value tile, Value tensor) {
  Block::iterator next = b.getInsertionPoint();
  places[tile] = {tensor,
                  {},
                  b.getBlock(),
                  next == b.getBlock()->begin() ? nullptr : &*std::prev(next)};
}

void Emitter::remarkSpill(Sizes shape) {
  remarkDeclined(b.getLoc(), "on chip",
                 "the " + describeShape(shape) +
                     " tile is spilled to global memory",
                 "a tile of up to " + Twine(plan.getLimit()) +
                     " elements stays in the unified buffer");
}

void Emitter::define(ValueRange tiles,
                     function_ref<Values(const Slice &)> compute) {
  Sizes shape = getShape(tiles[0]);
  if (plan.isSmall(shape)) {
    for (auto [tile, tensor] :
         llvm::zip_equal(tiles, compute(getWhole(b, shape))))
      setTensor(tile, tensor);
    return;
  }
  remarkSpill(shape);
  SmallVector<Window, 1> homes;
  for (Value tile : tiles)
    homes.push_back(memory.allocate(shape, getElementTypeOrSelf(tile)));
  forEachChunk(
      b, shape, getChunk(shape, plan.getLimit()), [&](const Slice &part) {
        for (auto [home, tensor] : llvm::zip_equal(homes, compute(part)))
          memory.store(home.slice(b, part), tensor);
      });
  for (auto [tile, home] : llvm::zip_equal(tiles, homes))
    places[tile] = {{}, home};
}

void Emitter::defineFrom(Value source, const Window &window) {
  if (!isTile(source))
    scalars.map(source, extractOnly(b, memory.load(window)));
  else
    places[source] = {
        plan.isSmall(window.shape) ? memory.load(window) : Value(), window};
}

/// Sub-tiles with long rows along the dimension that is contiguous in `window`.
static Shape getChunkFor(const Window &window, int64_t limit) {
  Shape shape = window.shape;
  int unit = window.findUnitDim();
  if (unit < 0 || getChunk(shape, limit) == shape)
    return getChunk(shape, limit);
  std::swap(shape[unit], shape.back());
  Shape chunk = getChunk(shape, limit);
  std::swap(chunk[unit], chunk.back());
  return getChunk(chunk, limit);
}

Shape Emitter::write(const Window &target, Value tile) {
  Shape chunk = getChunkFor(target, plan.getLimit());
  forEachChunk(b, target.shape, chunk, [&](const Slice &part) {
    memory.store(target.slice(b, part), slice(tile, part)[0]);
  });
  return chunk;
}

void Emitter::copy(const Window &target, const Window &source) {
  // With the contiguous dimension last, nothing is transposed on the way.
  Shape order = llvm::to_vector(llvm::seq<int64_t>(source.shape.size()));
  if (int unit = source.findUnitDim(); unit >= 0)
    std::swap(order[unit], order.back());
  Window from = source.permute(order), to = target.permute(order);
  forEachChunk(b, from.shape, getChunk(from.shape, plan.getLimit()),
               [&](const Slice &part) {
                 memory.store(to.slice(b, part),
                              memory.load(from.slice(b, part)));
               });
}

std::optional<Window> Emitter::findWindow(Value tile) {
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

Window Emitter::spill(Value tile) {
  Place place = places.lookup(tile);
  if (place.window && !plan.isLazy(tile))
    return *place.window;
  OpBuilder::InsertionGuard guard(b);
  if (!place.tensor) {
    Window home = memory.allocate(getShape(tile), getElementTypeOrSelf(tile));
    write(home, tile);
    return home;
  }
  // Done where the tensor is made, it serves every later use.
  if (place.after)
    b.setInsertionPointAfter(place.after);
  else
    b.setInsertionPointToStart(place.block);
  Window home = memory.allocate(getShape(tile), getElementTypeOrSelf(tile));
  memory.store(home, place.tensor);
  return *(places[tile].window = home);
}

Emitter::Place Emitter::getPlace(Value tile) {
  if (!plan.isLazy(tile))
    return places.lookup(tile);
  if (plan.isSmall(getShape(tile)))
    return {slice(tile, getWhole(b, getShape(tile)))[0], {}};
  return {{}, spill(tile)};
}

Value Emitter::read(const Place &place, Sizes shape, ValueRange indices) {
  return place.tensor ? extractElement(b, place.tensor, shape, indices)
                      : memory.loadScalar(*place.window, indices);
}

} // namespace flagtree::ascend
