#include "flagtree/Dialect/Tile/MemoryOrder.h"
#include "flagtree/SubTiles/Window.h"
#include "flagtree/Transforms/Passes.h"
#include "flagtree/Transforms/TilePlan.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_DELAYLOADS
#include "flagtree/Transforms/Passes.h.inc"

/// Each store costs a delayed load one more check.
static constexpr size_t kMaxCheckedStores = 4;

namespace {
/// The operations that read a loaded tile, and those recomputed on the way.
struct Readers {
  explicit Readers(tile::LoadOp load) : last(load) {
    all.insert_range(load->getUsers());
    for (size_t i = 0; i < all.size(); ++i) {
      if (isRecomputed(all[i])) {
        isElementwise &= all[i]->hasTrait<OpTrait::Elementwise>();
        all.insert_range(all[i]->getUsers());
      }
      Operation *top = load->getBlock()->findAncestorOpInBlock(*all[i]);
      if (last->isBeforeInBlock(top))
        last = top;
    }
  }

  /// Whether `store` is the last, and reads each element only at its own index.
  bool endInPlaceAt(Operation *store) const {
    return store == last && isElementwise &&
           llvm::none_of(all, [&](Operation *reader) {
             return store->isProperAncestor(reader);
           });
  }

  SetVector<Operation *> all;
  /// It is in the load's own block.
  Operation *last;
  bool isElementwise = true;
};
} // namespace

/// The stores after `load` up to `last`, if nothing else there touches memory.
static std::optional<SmallVector<Operation *>> findStores(tile::LoadOp load,
                                                          Operation *last) {
  SmallVector<Operation *> stores;
  for (Operation *op = load; op != last;) {
    op = op->getNextNode();
    if (!holdsAny(op, [](Operation *inner) {
          return isWrite(inner) || isSynchronizing(inner);
        }))
      continue;
    bool hasKnownExtent =
        isa<tile::StoreOp>(op) ||
        (isa<tile::ScatterOp>(op) && !isTile(op->getOperand(0)));
    if (!hasKnownExtent || stores.size() == kMaxCheckedStores)
      return std::nullopt;
    stores.push_back(op);
  }
  return stores;
}

template <typename Op> static Window getWindow(Builder &b, Op op, Value tile) {
  return {{op.getBase(), op.getBase()},
          i64(b, 0),
          op.getStrides(),
          op.getLower(),
          op.getUpper(),
          Shape(getShape(tile)),
          Expr::constant(b, getElementTypeOrSelf(tile), 0)};
}

/// False only if the windows share no byte.
static Expr mayOverlap(Builder &b, const Window &first, const Window &second) {
  auto [firstBegin, firstEnd] = first.getExtent(b);
  auto [secondBegin, secondEnd] = second.getExtent(b);
  return (firstBegin < secondEnd) & (secondBegin < firstEnd);
}

/// True only if each index has an address of its own, the same in both.
static Expr coincide(Builder &b, const Window &first, const Window &second) {
  if (first.shape != second.shape || first.getBytes() != second.getBytes())
    return boolean(b, false);
  Expr same = first.getAddress(b) == second.getAddress(b), span = i64(b, 1);
  for (size_t dim = first.shape.size(); dim-- > 0;) {
    if (first.shape[dim] == 1)
      continue;
    Expr stride(b, first.strides[dim]);
    same = same & (stride == second.strides[dim]) & (stride >= span);
    span = stride * Expr(b, first.upper[dim]).max(second.upper[dim]);
  }
  return same;
}

static Expr mayChange(Builder &b, tile::LoadOp load, const Readers &readers,
                      Operation *write) {
  Window source = getWindow(b, load, load);
  if (auto scatter = dyn_cast<tile::ScatterOp>(write)) {
    Value address = scatter.getAddresses();
    return mayOverlap(b, source,
                      Window::ofElement(b, {address, address}, address,
                                        scatter.getValue().getType()));
  }
  auto store = cast<tile::StoreOp>(write);
  Window target = getWindow(b, store, store.getValue());
  Expr clashes = mayOverlap(b, source, target);
  if (readers.endInPlaceAt(store))
    clashes = clashes & !coincide(b, source, target);
  return clashes | !Expr(b, store.getGuard());
}

namespace {
struct DelayLoads : impl::DelayLoadsBase<DelayLoads> {
  using Base::Base;

  void runOnOperation() override {
    // A new operation would make each later question of order walk the block.
    SmallVector<std::tuple<tile::LoadOp, Readers, SmallVector<Operation *>>, 0>
        delayed;
    getOperation().walk([&](tile::LoadOp load) {
      if (!load->removeAttr(kRecomputedAttr))
        return;
      Readers readers(load);
      Operation *last = readers.last;
      if (scattersReadFirst && isa<tile::ScatterOp, tile::AtomicOp>(last))
        last = last->getPrevNode();
      if (auto stores = findStores(load, last))
        delayed.emplace_back(load, std::move(readers), *stores);
    });
    for (auto &[load, readers, stores] : delayed) {
      load->setAttr(kDelayedAttr, UnitAttr::get(&getContext()));
      for (Operation *store : stores) {
        Builder b(store->getLoc(), store);
        if (Expr changes = mayChange(b, load, readers, store);
            !changes.isZero())
          tile::ProtectOp::create(b, load, changes);
      }
    }
  }
};
} // namespace
} // namespace flagtree
