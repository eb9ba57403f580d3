// The producer: the warps that run ahead of the consumers and fill the ring
// buffers.

#include "Schedule/Marks.h"
#include "Schedule/Schedule.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

/// Whether one program may run `later` after `earlier`.
static bool mayFollow(Operation *later, Operation *earlier) {
  for (Operation *op = earlier; !ttg::is(op, "tt.func");
       op = op->getParentOp()) {
    Operation *other = op->getBlock()->findAncestorOpInBlock(*later);
    if (other && op->isBeforeInBlock(other))
      return true;
    if (other == op && isa<scf::ForOp, scf::WhileOp>(op) &&
        !op->hasAttr(kFlattenAttr) && !op->hasAttr(kProgramsAttr))
      return true;
  }
  return false;
}

/// Whether `write` may overwrite an index or a length that `load` has read.
static bool mayReplace(Operation *write, Operation *load) {
  return write->getNumOperands() > 1 && mayFollow(write, load) &&
         getElementTypeOrSelf(write->getOperand(1)) ==
             getElementTypeOrSelf(load->getResult(0));
}

std::optional<Gates> findGates(const Schedule &schedule, const Slice &slice) {
  SmallVector<Operation *> repeated =
      llvm::filter_to_vector(slice.getOperations(), [](Operation *op) {
        return ttg::is(op, "tt.load");
      });
  SmallVector<Operation *> reads = repeated;
  for (const Feed &feed : schedule.feeds)
    reads.push_back(feed.load);
  Gates gates;
  WalkResult result = schedule.getBody().walk([&](Operation *write) {
    if (!mayWriteGlobal(write))
      return WalkResult::advance();
    bool isRead = llvm::any_of(
        reads, [&](Operation *read) { return mayFollow(read, write); });
    bool replaces = llvm::any_of(
        repeated, [&](Operation *load) { return mayReplace(write, load); });
    if (!isRead && !replaces)
      return WalkResult::advance();
    if (llvm::any_of(schedule.feeds, [&](const Feed &feed) {
          return feed.getLoop()->isAncestor(write);
        })) {
      remarkDeclined(write->getLoc(), "schedule",
                     "the loop's next loads may read what this stores");
      return WalkResult::interrupt();
    }
    Operation *gate = write;
    while (gate->getParentOp() != schedule.kernel &&
           !slice.contains(gate->getParentOp()))
      gate = gate->getParentOp();
    if (replaces)
      gates.before.insert(gate);
    if (isRead)
      gates.after.insert(gate);
    return WalkResult::advance();
  });
  if (result.wasInterrupted())
    return std::nullopt;
  return gates;
}

void createGate(Builder &b, const Schedule &schedule) {
  int64_t warps = schedule.consumerWarps + schedule.producerWarps;
  ptx::emit(b, "fence.proxy.async.global; barrier.sync " + Twine(kGateBarrier) +
                   ", " + Twine(warps * ptx::kWarpSize) + ";");
}

/// Recomputes `tile`, with `zero` added to each `tt.make_range`. Loads and
/// divisions are not repeated.
static Value recompute(Builder &b, Value tile, Value zero, IRMapping &copies) {
  Operation *op = tile.getDefiningOp();
  if (!op || !isTile(tile) || op->getNumRegions() || ttg::is(op, "tt.load") ||
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return tile;
  if (Value known = copies.lookupOrNull(tile))
    return known;
  for (Value operand : op->getOperands())
    recompute(b, operand, zero, copies);
  Value copy = b.clone(*op, copies)->getResult(0);
  if (ttg::is(op, "tt.make_range"))
    copy = arith::AddIOp::create(
        b, copy,
        ttg::create(b, "tt.splat", copy.getType(), zero)->getResult(0));
  copies.map(tile, copy);
  return copy;
}

static void copyTile(Builder &b, const Schedule &schedule, const Slice &slice,
                     const Feed &feed) {
  Copy copy = schedule.rings[feed.ring].copy;
  // LLVM would hoist every address and keep it in a register throughout the
  // loop. It cannot tell that this value is zero in each iteration.
  Expr counter(b, slice.lookup(feed.counter));
  Value zero = counter.unsignedShiftRight(16) << 16;
  IRMapping copies;
  Values operands = llvm::map_to_vector(feed.load->getOperands(), [&](Value v) {
    Value own = slice.lookup(v, isTile(v) ? feed.layout : nullptr);
    return schedule.keepsAddresses || copy != Copy::Async
               ? own
               : recompute(b, own, zero, copies);
  });
  Value tile;
  if (copy == Copy::ThroughRegisters) {
    Operation *load = b.clone(*feed.load);
    load->setOperands(operands);
    tile = load->getResult(0);
    tile.setType(ttg::withLayout(tile.getType(), feed.layout));
  }
  Slot slot = schedule.getSlot(feed, counter);
  // On a new mbarrier, a wait for the previous phase returns at once, so every
  // slot starts out empty.
  ptx::waitBarrier(b, slot.empty, slot.parity ^ 1);
  Value view = schedule.getView(feed, slot);
  if (copy == Copy::TensorMap) {
    ptx::loadTile(b, operands[0], ValueRange(operands).drop_front(), view,
                  slot.full);
  } else if (copy == Copy::Async) {
    // Elements that are masked off are filled with zeros.
    bool hasMask = operands.size() > 1;
    operands.resize(1 + hasMask);
    operands.insert(operands.begin() + 1, view);
    Type token = OpaqueType::get(b.getStringAttr("ttg"), "async.token");
    ttg::create(
        b, "ttg.async_copy_global_to_local", token, operands,
        {{"operandSegmentSizes", b.getDenseI32ArrayAttr({1, 1, hasMask, 0})}});
    ptx::emit(b, "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [$1];",
              Value(slot.full));
  } else {
    ttg::create(b, "ttg.local_store", {}, {tile, view});
    ptx::fenceShared(b);
    ptx::emit(b, "mbarrier.arrive.shared::cta.b64 _, [$1];", Value(slot.full));
  }
}

void buildProducer(Builder &b, const Schedule &schedule, Slice &slice,
                   const Gates &gates) {
  Expr isFirstWarp =
      schedule.producerWarps == 1
          ? boolean(b, true)
          : ptx::getThread(b) < (schedule.consumerWarps + 1) * ptx::kWarpSize;
  slice.copy(b, schedule.getBody(), [&](Operation *op) {
    if (gates.before.contains(op))
      createGate(b, schedule);
    if (gates.after.contains(op))
      createGate(b, schedule);
    for (const Feed &feed : schedule.feeds)
      if (feed.load == op)
        // Only one warp handles a TMA load. Another that just waited on the
        // mbarriers could miss one of their phases.
        createIf(b,
                 schedule.rings[feed.ring].copy == Copy::TensorMap
                     ? isFirstWarp
                     : boolean(b, true),
                 [&] { copyTile(b, schedule, slice, feed); });
  });
}

} // namespace flagtree::nvidia
