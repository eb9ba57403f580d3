#include "flagtree/Dialect/Tile/MemoryOrder.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {

/// Each store costs a delayed load one more check.
static constexpr size_t kMaxCheckedStores = 4;

static bool isVolatile(Operation *op) {
  auto gather = dyn_cast<tile::GatherOp>(op);
  return gather && gather.getIsVolatile();
}

bool isSynchronizing(Operation *op) {
  return isa<tile::BarrierOp, tile::AtomicOp>(op) || isVolatile(op);
}

static bool polls(Operation *op) {
  return isVolatile(op) || (isa<tile::AtomicOp>(op) && !op->use_empty());
}

bool mayWait(Operation *loop) {
  // A loop that writes has work of its own, as one that takes from a queue.
  return loop->hasAttr(tile::kWaitsAttr) ||
         (holdsAny(loop, polls) && !holdsAny(loop, [](Operation *op) {
            return isWrite(op) && !polls(op);
          }));
}

std::optional<SmallVector<Operation *>> findStoresToCheck(tile::LoadOp load,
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

} // namespace flagtree
