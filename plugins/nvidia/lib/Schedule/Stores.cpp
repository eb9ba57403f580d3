// A program's last store, which TMA performs while the next output tile starts.

#include "Schedule/Marks.h"
#include "Schedule/Schedule.h"
#include "flagtree/Support/Queries.h"

using namespace mlir;

namespace flagtree::nvidia {

ttg::MemDescType getStagingType(Operation *op) {
  if (!ttg::is(op, "tt.descriptor_store") || !op->hasAttr(kLastStoreAttr))
    return {};
  auto tile = cast<RankedTensorType>(op->getOperand(1).getType());
  int64_t swizzle =
      ttg::getSwizzleBytes(ttg::getLayout(op->getOperand(0).getType()));
  if (!swizzle)
    return {};
  Type element = tile.getElementType();
  return ttg::getSharedType(tile.getShape().take_back(2), element,
                            ttg::getSwizzledLayout(element, swizzle, false));
}

void storeAsynchronously(const Schedule &schedule, Operation *store,
                         Value staging) {
  Builder b(store->getLoc(), store);
  auto meet = [&] {
    ptx::emit(b, "bar.sync 0, " +
                     Twine(schedule.consumerWarps * ptx::kWarpSize) + ";");
  };
  Value tile = store->getOperand(1);
  if (ttg::is(tile.getDefiningOp(), "ttg.convert_layout"))
    tile = tile.getDefiningOp()->getOperand(0);
  drainStores(b);
  meet();
  ttg::create(b, "ttg.local_store", {}, {tile, staging});
  ptx::fenceShared(b);
  // TMA is not ordered with the threads' own stores.
  if (holdsAny(schedule.kernel, [](Operation *op) {
        return ttg::is(op, "tt.store", "tt.atomic_rmw");
      }))
    ptx::emit(b, "fence.proxy.async.global;");
  meet();
  createIf(b, ptx::getThread(b) == 0, [&] {
    ptx::storeTile(b, store->getOperand(0), store->getOperands().drop_front(2),
                   staging);
  });
  store->erase();
}

void drainStores(Builder &b) {
  ptx::emit(b, "cp.async.bulk.wait_group.read 0;");
}

} // namespace flagtree::nvidia
