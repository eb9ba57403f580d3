#include "flagtree/Dialect/Tile/MemoryOrder.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Queries.h"

using namespace mlir;

namespace flagtree {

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

} // namespace flagtree
