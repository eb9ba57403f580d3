// Loads and stores. Where a guard fails or memory is overwritten early, the
// tile takes a detour through the spill area and its window is pointed there,
// so the code that uses it exists only once.

#include "flagtree/SubTiles/Emitter.h"
#include "flagtree/Support/Remarks.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree {

static void remarkCopy(Operation *access, const Window &window) {
  if (int unit = window.findUnitDim(); unit >= 0)
    remarkDone(access->getLoc(), "block copy",
               "the " + describeAccess(access) +
                   " copies memory that is contiguous along axis " +
                   Twine(unit));
  else if (countElements(window.shape) > 1)
    remarkDeclined(access->getLoc(), "block copy",
                   "the " + describeAccess(access) +
                       " is a strided copy, as no dimension is known to have a "
                       "stride of 1",
                   "give the tile a dimension that is contiguous in memory");
}

/// Makes the rows of `buffer` run backwards if those of `window` do, so that
/// the stride of a choice between the two is still known.
static Window alignDirection(Builder &b, const Window &buffer,
                             const Window &window) {
  if (!window.shape.empty() && isConstantIntValue(window.strides.back(), -1) &&
      isConstantIntValue(buffer.strides.back(), 1))
    return buffer.reverseRows(b);
  return buffer;
}

Root SubTileEmitter::getRoot(Operation *access) {
  if (BlockArgument argument = accesses.getArgument(access))
    return memory.getRoot(argument, scalar(argument));
  return memory.getSpillRoot(getElementTypeOrSelf(getAccessedValue(access)));
}

template <typename Op> Window SubTileEmitter::getWindow(Op op, Value padding) {
  Root root = getRoot(op);
  return {root,
          root.getOffset(b, scalar(op.getBase()), padding.getType()),
          getScalars(op.getStrides()),
          getScalars(op.getLower()),
          getScalars(op.getUpper()),
          Shape(getShape(getAccessedValue(op))),
          padding};
}

Window SubTileEmitter::getWindow(tile::StoreOp store) {
  return getWindow(
      store, Expr::constant(b, getElementTypeOrSelf(store.getValue()), 0));
}

Walk SubTileEmitter::walkFallback(Block &fallback, const Window &window) {
  Operation *access = fallback.getTerminator()->getPrevNode();
  for (Operation &op :
       llvm::make_range(fallback.begin(), access->getIterator()))
    emit(&op);
  return {tiles, access, getRoot(access), window.findUnitDim()};
}

void SubTileEmitter::emitInOrder(const Walk &walk, function_ref<void()> emit) {
  if (isTile(walk.addresses))
    return copies.isolate(walk.access, emit);
  copies.order(
      walk.access,
      Window::ofElement(b, walk.root, scalar(walk.addresses), walk.element));
  emit();
}

/// The other core may use the same memory, in another half of a tile.
void SubTileEmitter::emitWrite(Operation *write, function_ref<void()> emit) {
  if (!memory.pairIndex)
    return emit();
  memory.meet();
  llvm::SaveAndRestore both(memory.mayWrite);
  if (tiles.division.isHalved(getAccessedValue(write))) {
    memory.mayWrite = boolean(b, true);
    remarkDone(write->getLoc(), "two cores",
               "each computes and stores half of the tile");
  } else if (countElements(getShape(getAccessedValue(write))) > 1) {
    remarkDeclined(write->getLoc(), "two cores",
                   "both compute the whole tile, as it is small or is also "
                   "needed whole");
  }
  emit();
  if (accesses.mayPrecede(write, [&](Operation *other) {
        return !write->isProperAncestor(other);
      }))
    memory.meet();
}

void SubTileEmitter::emitProtect(tile::ProtectOp protect) {
  auto found = delayedLoads.find(protect.getTile());
  if (found == delayedLoads.end())
    return;
  DelayedLoad &load = found->second;
  Window window = *tiles.places[protect.getTile()].window;
  Expr isAtRisk = scalar(protect.getOverlaps()) & load.isInPlace;
  if (!load.copy)
    load.copy = memory.allocate(window.shape, window.getElement(),
                                window.findUnitDim());
  createIf(b, isAtRisk, [&] {
    memory.barrier();
    tiles.copy(*load.copy, window);
    memory.barrier();
  });
  tiles.places[protect.getTile()].window =
      choose(!isAtRisk, window, *load.copy, window.root);
  load.isInPlace = Expr(b, load.isInPlace) & !isAtRisk;
}

void SubTileEmitter::emitLoad(tile::LoadOp load) {
  Window window = getWindow(load, scalar(load.getPadding()));
  copies.order(load, window);
  remarkCopy(load, window);
  Expr guard = scalar(load.getGuard());
  bool isDelayed = isRecomputed(load.getOperation());
  std::optional<Window> buffer;
  if (!load.getFallback().empty()) {
    Type element = window.getElement();
    int inner = window.findUnitDim();
    buffer = isDelayed ? memory.allocate(window.shape, element, inner)
                       : memory.allocateTemporary(window.shape, element, inner);
    buffer = alignDirection(b, *buffer, window);
    createIf(b, !guard, [&] {
      memory.barrier();
      walkFallback(load.getFallback().front(), window)
          .gather(*buffer, window.padding);
      memory.barrier();
    });
    window = choose(guard, window, *buffer, window.root);
  }
  if (!isDelayed)
    return tiles.define(load.getResult(), [&](const Slice &part) {
      return Values{memory.load(window.slice(b, part))};
    });
  if (!tiles.isSmall(window.shape))
    remarkDone(load.getLoc(), "sub-tiles",
               "the " + describeShape(window.shape) +
                   " tile is never on the chip as a whole: each use loads "
                   "the parts that it needs");
  tiles.places[load] = {{}, window};
  delayedLoads[load] = {guard, buffer};
}

void SubTileEmitter::emitStore(tile::StoreOp store) {
  Value tile = store.getValue();
  Window window = getWindow(store);
  Expr guard = scalar(store.getGuard());
  copies.order(store, window);
  remarkCopy(store, window);
  Slice own = tiles.getOwnPart(tile);
  auto writeTo = [&](const Window &target) {
    Shape chunk = tiles.write(target.onlyIf(memory.mayWrite), tile);
    if (chunk != own.sizes)
      remarkDone(store.getLoc(), "sub-tiles",
                 "the " + describeShape(window.shape) +
                     " tile is computed and stored in " + describeShape(chunk) +
                     " parts");
  };
  if (store.getFallback().empty())
    return writeTo(window);
  Window buffer = alignDirection(
      b,
      memory.allocate(window.shape, window.getElement(), window.findUnitDim()),
      window);
  writeTo(choose(guard, window, buffer, window.root));
  createIf(b, !guard, [&] {
    memory.barrier();
    walkFallback(store.getFallback().front(), window)
        .within(own)
        .scatter({{}, buffer});
    memory.barrier();
  });
}

static bool reachesDot(Value tile) {
  return llvm::any_of(tile.getUsers(), [](Operation *user) {
    return isDot(user) ||
           (isa<linalg::TransposeOp>(user) && reachesDot(user->getResult(0)));
  });
}

void SubTileEmitter::emitGather(tile::GatherOp gather) {
  Value result = gather.getResult();
  Type element = getElementTypeOrSelf(result);
  Walk walk(tiles, gather, getRoot(gather));
  walk.remark();
  // `flagtree-prepare-sub-tiles` has made `other` the same in every lane.
  Value padding = gather.getOther();
  if (SplatElementsAttr splat; matchPattern(padding, m_Constant(&splat)))
    padding = arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
  else if (auto uniform = padding.getDefiningOp<tensor::SplatOp>();
           uniform || !isTile(padding))
    padding = scalar(uniform ? uniform.getInput() : padding);
  else
    return tiles.refuse(gather, "must have the same `other` in every lane");
  bool uncached = gather.getIsVolatile() || accesses.mayFollow(gather, isWrite);
  auto loadElement = [&](ValueRange indices) {
    Run run = walk.traceRun(indices, 1, /*needsUnitStride=*/false);
    return createIf(
        b, run.isActive, element,
        [&] {
          return Values{
              memory.loadScalar(run.window, Value(i64(b, 0)), uncached)};
        },
        [&] { return Values{padding}; });
  };
  if (gather.getIsVolatile())
    memory.barrier();
  emitInOrder(walk, [&] {
    if (!isTile(result))
      return scalars.map(result, loadElement({})[0]);
    walk.within(tiles.getOwnPart(result));
    // A matrix unit may read its operands from global memory.
    if (walk.canCopyRows() && !reachesDot(result))
      return tiles.setTensor(result, walk.loadRows(padding));
    if (walk.dim >= 0) {
      Window buffer = tiles.locate(
          result, memory.allocate(getShape(result), element, walk.dim));
      walk.gather(buffer, padding);
      return tiles.defineFrom(result, buffer);
    }
    tiles.define(result, [&](const Slice &part) {
      return memory.generate(part.sizes, element, [&](ValueRange indices) {
        Values at;
        for (auto [start, index] : llvm::zip_equal(part.offsets, indices))
          at.push_back(Expr(b, start) + index);
        return loadElement(at);
      });
    });
  });
  // This also keeps a loop that only waits for another core.
  if (gather.getIsVolatile())
    memory.barrier();
}

void SubTileEmitter::emitScatter(tile::ScatterOp scatter) {
  Walk walk(tiles, scatter, getRoot(scatter));
  walk.remark();
  Value value = scatter.getValue();
  if (walk.within(tiles.getOwnPart(value)).canCopyRows())
    return emitInOrder(walk, [&] {
      walk.writeRows(value, /*isAligned=*/false,
                     [&](const Window &target, Value tensor) {
                       memory.store(target, tensor);
                     });
    });
  Place source = walk.prepare(value);
  emitInOrder(walk, [&] { walk.scatter(source); });
}

} // namespace flagtree
