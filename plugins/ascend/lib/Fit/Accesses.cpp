// Loads and stores of windows. Where a guard fails or memory is overwritten
// early, the tile takes a detour through the spill area and its window is
// pointed there, so the code that uses it exists only once.

#include "Fit/Emitter.h"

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

/// The vendor's compiler takes different arguments for different memory.
void Emitter::orderAfterAliases(Operation *access) {
  BlockArgument root = effects.getRoot(access);
  if (effects.mayFollow(access, [&](Operation *other) {
        return (isWrite(access) || isWrite(other)) &&
               (!root || effects.getRoot(other) != root);
      }))
    createIf(b, core.mayAlias, [&] { memory.barrier(); });
}

Emitter::PendingLoad *Emitter::findPendingLoad(Value tile) {
  while (!places.contains(tile))
    tile = tile.getDefiningOp()->getOperand(0);
  auto found = llvm::find_if(
      pendingLoads, [&](const PendingLoad &load) { return load.tile == tile; });
  return found == pendingLoads.end() ? nullptr : found;
}

/// Saves the loads that the writes within `op` may overwrite before their last
/// use. `target` is all that is written, if `isExact` holds.
void Emitter::savePendingLoads(Operation *op, const Window *target,
                               Value isExact) {
  SmallVector<Operation *> writes =
      pendingLoads.empty() ? SmallVector<Operation *>() : effects.getWrites(op);
  for (PendingLoad &load : pendingLoads) {
    Operation *last = plan.getLastUse(load.tile);
    if (writes.empty() || load.tile.getParentBlock() != op->getBlock() ||
        last->isBeforeInBlock(op))
      continue;
    // A scatter or an atomic has read all its operands before it writes.
    if (last == op && isWrite(op) && !target)
      continue;
    bool sharesRoot = !load.root || llvm::any_of(writes, [&](Operation *write) {
      return !effects.getRoot(write) || effects.getRoot(write) == load.root;
    });
    if (!sharesRoot && load.isSavedIfAliased)
      continue;
    Window window = *places[load.tile].window;
    Expr isAtRisk = Expr(b, load.isInPlace) &
                    (sharesRoot ? boolean(b, true) : core.mayAlias);
    if (target && (sharesRoot || last == op)) {
      Expr clashes = mayOverlap(b, window, *target);
      if (last == op && plan.readsInPlace(op, load.tile))
        clashes = clashes & !coincide(b, window, *target);
      // A store that is not exact goes to the spill area before anywhere else.
      isAtRisk =
          isAtRisk & Expr(b, isExact).select(clashes, boolean(b, last != op));
    } else {
      load.isSavedIfAliased = true;
    }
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
  orderAfterAliases(load);
  Window window = getWindow(load, getShape(load), scalar(load.getPadding()));
  remarkCopy(load, window);
  Expr guard = scalar(load.getGuard());
  std::optional<Window> home;
  if (!load.getFallback().empty()) {
    Type element = window.getElement();
    int inner = window.findUnitDim();
    home = plan.isLazy(load) ? memory.allocate(window.shape, element, inner)
                             : memory.borrow(window.shape, element, inner);
    createIf(b, !guard, [&] {
      memory.barrier();
      gatherRuns(planFallback(load.getFallback().front(), window), *home,
                 window.padding);
      memory.barrier();
    });
    window = choose(guard, window, *home, window.root);
  }
  if (plan.isLazy(load)) {
    if (!plan.isSmall(window.shape))
      remarkDone(load.getLoc(), "sub-tiles",
                 "the " + describeShape(window.shape) +
                     " tile is never on the chip as a whole: each use loads "
                     "the parts that it needs");
    places[load] = {{}, window};
    pendingLoads.push_back({load, effects.getRoot(load), guard, home});
  } else {
    define(load.getResult(), [&](const Slice &part) {
      return Values{memory.load(window.slice(b, part))};
    });
  }
}

void Emitter::emitStore(tile::StoreOp store) {
  Value tile = store.getValue();
  Window window = getWindow(store, getShape(tile),
                            Expr::constant(b, getElementTypeOrSelf(tile), 0));
  Expr guard = scalar(store.getGuard());
  savePendingLoads(store, &window, guard);
  orderAfterAliases(store);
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
