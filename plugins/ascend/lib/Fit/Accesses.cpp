// Loads and stores of windows. Where a guard fails or memory is overwritten
// early, the tile takes a detour through the spill area and its window is
// pointed there, so the code that uses it exists only once.

#include "Fit/Emitter.h"
#include "flagtree/Dialect/Tile/MemoryOrder.h"

using namespace mlir;

namespace flagtree::ascend {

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

Value Emitter::getRoot(Operation *access, Type element) {
  BlockArgument root = effects.getRoot(access);
  return root ? core.roots.lookup(root) : memory.getAnyRoot(element);
}

template <typename Op>
Window Emitter::getWindow(Op op, Sizes shape, Value padding) {
  Value root = getRoot(op, padding.getType());
  return {root,
          getOffset(b, root, scalar(op.getBase())),
          getScalars(op.getStrides()),
          getScalars(op.getLower()),
          getScalars(op.getUpper()),
          Shape(shape),
          padding};
}

Emitter::PendingLoad *Emitter::findPendingLoad(Value tile) {
  while (!places.contains(tile))
    tile = tile.getDefiningOp()->getOperand(0);
  auto found = llvm::find_if(
      pendingLoads, [&](const PendingLoad &load) { return load.tile == tile; });
  return found == pendingLoads.end() ? nullptr : found;
}

/// Saves the loads that `store` may overwrite before their last use. `target`
/// is all that it writes, if `isExact` holds.
void Emitter::savePendingLoads(Operation *store, const Window &target,
                               Expr isExact) {
  for (PendingLoad &load : pendingLoads) {
    if (!llvm::is_contained(load.stores, store))
      continue;
    bool isLastUse = plan.getLastUse(load.tile) == store;
    Window window = *places[load.tile].window;
    Expr clashes = mayOverlap(b, window, target);
    if (isLastUse && plan.readsInPlace(store, load.tile))
      clashes = clashes & !coincide(b, window, target);
    // A store that is not exact goes to the spill area before anywhere else.
    Expr isAtRisk = Expr(b, load.isInPlace) &
                    isExact.select(clashes, boolean(b, !isLastUse));
    if (isAtRisk.isZero())
      continue;
    if (!load.copy)
      load.copy = memory.allocate(window.shape, window.getElement(),
                                  window.findUnitDim());
    createIf(b, isAtRisk, [&] {
      memory.barrier();
      copy(*load.copy, window);
      memory.barrier();
    });
    places[load.tile].window =
        choose(!isAtRisk, window, *load.copy, window.root);
    load.isInPlace = Expr(b, load.isInPlace) & !isAtRisk;
  }
}

void Emitter::emitLoad(tile::LoadOp load) {
  Window window = getWindow(load, getShape(load), scalar(load.getPadding()));
  orderWindow(load, window);
  remarkCopy(load, window);
  Expr guard = scalar(load.getGuard());
  Type element = window.getElement();
  int inner = window.findUnitDim();
  std::optional<Window> home;
  if (!load.getFallback().empty()) {
    home = plan.isLazy(load) ? memory.allocate(window.shape, element, inner)
                             : memory.borrow(window.shape, element, inner);
    createIf(b, !guard, [&] {
      memory.barrier();
      gatherRuns(planFallback(load.getFallback().front(), window), *home,
                 window.padding);
      memory.barrier();
    });
  }
  Window source = home ? choose(guard, window, *home, window.root) : window;
  if (!plan.isLazy(load))
    return define(load.getResult(), [&](const Slice &part) {
      return Values{memory.load(source.slice(b, part))};
    });

  // A scatter or an atomic has read all its operands before it writes.
  Operation *last = plan.getLastUse(load);
  if (isa<tile::ScatterOp, tile::AtomicOp>(last))
    last = last->getPrevNode();
  if (auto stores = findStoresToCheck(load, last)) {
    if (!plan.isSmall(window.shape))
      remarkDone(load.getLoc(), "sub-tiles",
                 "the " + describeShape(window.shape) +
                     " tile is never on the chip as a whole: each use loads "
                     "the parts that it needs");
    places[load] = {{}, source};
    pendingLoads.push_back({load, effects.getRoot(load), guard, home, *stores});
    return;
  }
  remarkDeclined(load.getLoc(), "on chip",
                 "the " + describeShape(window.shape) +
                     " tile is copied to the spill area, as memory may change "
                     "before its last use");
  if (!home)
    home = memory.allocate(window.shape, element, inner);
  createIf(b, guard, [&] { copy(*home, window); });
  places[load] = {{}, home};
}

void Emitter::emitStore(tile::StoreOp store) {
  Value tile = store.getValue();
  Window window = getWindow(store, getShape(tile),
                            Expr::constant(b, getElementTypeOrSelf(tile), 0));
  Expr guard = scalar(store.getGuard());
  savePendingLoads(store, window, guard);
  orderWindow(store, window);
  remarkCopy(store, window);
  auto writeTo = [&](const Window &target) {
    Shape chunk = write(target.onlyIf({b, core.isLead}), tile);
    if (chunk != window.shape)
      remarkDone(store.getLoc(), "sub-tiles",
                 "the " + describeShape(window.shape) +
                     " tile is computed and stored in " + describeShape(chunk) +
                     " parts");
  };
  if (store.getFallback().empty())
    return writeTo(window);
  Window home =
      memory.allocate(window.shape, window.getElement(), window.findUnitDim());
  writeTo(choose(guard, window, home, window.root));
  createIf(b, !guard, [&] {
    memory.barrier();
    scatterRuns(planFallback(store.getFallback().front(), window), {{}, home});
    memory.barrier();
  });
}

} // namespace flagtree::ascend
