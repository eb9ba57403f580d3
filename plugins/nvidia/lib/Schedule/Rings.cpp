// The counters that say which slot of a ring buffer each tile uses.

#include "Schedule/Schedule.h"

using namespace mlir;

namespace flagtree::nvidia {

Expr Schedule::getNext(Expr counter) const {
  Expr next = counter + 1;
  return (next == 2 * stages).select(next.like(0), next);
}

Slot Schedule::getSlot(const Feed &feed, Expr counter) const {
  Expr isSecondTurn = counter >= stages;
  Expr index = isSecondTurn.select(counter - stages, counter);
  Expr full = index * ptx::kBarrierBytes + rings[feed.ring].barriers;
  return {index, isSecondTurn.unsignedTo(counter.getType()), full,
          full + stages * ptx::kBarrierBytes};
}

Value Schedule::getView(const Feed &feed, const Slot &slot) const {
  Builder &b = slot.index.getBuilder();
  const Ring &ring = rings[feed.ring];
  Value view =
      ttg::create(b, "ttg.memdesc_index", ring.slot, {ring.buffers, slot.index})
          ->getResult(0);
  if (!feed.isTransposed)
    return view;
  auto tile = cast<RankedTensorType>(feed.load->getResultTypes()[0]);
  ttg::LayoutAttr layout = ttg::getSwizzledLayout(
      tile.getElementType(), ttg::getSwizzleBytes(ttg::getLayout(ring.slot)),
      /*isTransposed=*/true);
  return ttg::create(
             b, "ttg.memdesc_trans",
             ttg::getSharedType(tile.getShape(), tile.getElementType(), layout),
             view, {{"order", b.getDenseI32ArrayAttr({1, 0})}})
      ->getResult(0);
}

/// Replaces `op` by a copy with one more result. Its regions stay the same.
static Operation *addResult(Operation *op, Type type) {
  OpBuilder b(op);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addTypes(type);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *wider = b.create(state);
  op->replaceAllUsesWith(wider->getResults().drop_back());
  op->erase();
  return wider;
}

namespace {
/// One counter, shared by the feeds whose ring buffers the same loops use.
struct Counter {
  SmallVector<Feed *> feeds;
  const Schedule *schedule;

  /// Threads `counter` through `block`, and returns its value at the end.
  Value carry(Block &block, Value counter) const {
    for (Operation &op : llvm::make_early_inc_range(block))
      if (llvm::any_of(feeds, [&](Feed *feed) {
            return op.isProperAncestor(feed->load);
          }))
        counter = carryThrough(addResult(&op, counter.getType()), counter);
    bool isUsed = false;
    for (Feed *feed : feeds)
      if (feed->load->getBlock() == &block) {
        feed->counter = counter;
        isUsed = true;
      }
    if (!isUsed)
      return counter;
    Builder b(block.back().getLoc(), &block.back());
    return schedule->getNext({b, counter});
  }

  Value carryThrough(Operation *op, Value counter) const {
    bool isLoop = !isa<scf::IfOp>(op);
    if (isLoop)
      op->insertOperands(op->getNumOperands(), counter);
    for (Region &region : op->getRegions()) {
      if (region.empty()) {
        OpBuilder b(op);
        b.createBlock(&region);
        scf::YieldOp::create(b, op->getLoc());
      }
      Block &block = region.front();
      Value last = carry(
          block, isLoop ? block.addArgument(counter.getType(), op->getLoc())
                        : counter);
      block.back().insertOperands(block.back().getNumOperands(), last);
    }
    return op->getResults().back();
  }
};
} // namespace

void addCounters(Schedule &schedule, Value zero) {
  SmallVector<std::vector<Block *>> users(schedule.rings.size());
  for (const Feed &feed : schedule.feeds)
    users[feed.ring].push_back(feed.load->getBlock());
  // Indexed by the first ring buffer that the same loops use.
  SmallVector<Counter> counters(users.size(), {{}, &schedule});
  for (Feed &feed : schedule.feeds)
    counters[llvm::find(users, users[feed.ring]) - users.begin()]
        .feeds.push_back(&feed);
  for (const Counter &counter : counters)
    counter.carry(schedule.getBody(), zero);
}

} // namespace flagtree::nvidia
