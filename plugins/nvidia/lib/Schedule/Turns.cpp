// Ping-pong scheduling. Two warp groups that start together stay in lockstep:
// both need the tensor cores, and then both leave them idle. Here they take
// turns. A turn lasts from the last dot of one iteration to the first dot of
// the next.

#include "Schedule/Schedule.h"

using namespace mlir;

namespace flagtree::nvidia {

static constexpr int64_t kGroups = 2,
                         kGroupThreads = ptx::kGroupWarps * ptx::kWarpSize;

/// Whether Triton never lowers `op` to a barrier across the warp groups. Such a
/// barrier during a turn would deadlock.
static bool staysInGroup(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  return dialect == "arith" || dialect == "math" ||
         ttg::is(op, "scf.yield", "tt.addptr", "tt.splat", "tt.broadcast",
                 "tt.expand_dims", "tt.make_range", "tt.bitcast", "tt.load",
                 "tt.descriptor_load", "tt.elementwise_inline_asm",
                 "ttg.memdesc_index", "ttg.memdesc_trans",
                 "ttng.warp_group_dot_wait");
}

bool takeTurns(const Schedule &schedule, scf::ForOp loop) {
  Block &body = *loop.getBody();
  SmallVector<Operation *> dots;
  for (Operation &op : body)
    if (ttg::is(&op, "ttng.warp_group_dot"))
      dots.push_back(&op);
  if (schedule.consumerWarps != kGroups * ptx::kGroupWarps || dots.size() < 2)
    return false;
  Operation *first = dots.front(), *last = dots.back();
  for (Operation &op : body)
    if (ttg::is(&op, "ttg.local_alloc") ||
        ((op.isBeforeInBlock(first) || last->isBeforeInBlock(&op)) &&
         !staysInGroup(&op)))
      return false;

  Builder b(loop.getLoc(), loop);
  Expr group = ptx::getThread(b) / kGroupThreads, isFirst = group == 0;
  Expr own = group + kFirstTurnBarrier, other = (group ^ 1) + kFirstTurnBarrier;
  auto handOver = [&](Expr condition) {
    ptx::emit(b, "@$2 bar.arrive $1, " + Twine(kGroups * kGroupThreads) + ";",
              {other, condition});
  };
  // The first group hands over one iteration later than the second.
  Expr lower(b, loop.getLowerBound());
  b.setInsertionPointAfter(first);
  handOver((!isFirst) | (lower != loop.getInductionVar()));
  b.setInsertionPoint(last);
  ptx::emit(b, "bar.sync $1, " + Twine(kGroups * kGroupThreads) + ";",
            Value(own));
  b.setInsertionPointAfter(loop);
  handOver(isFirst & hasIterations(b, loop));
  return true;
}

} // namespace flagtree::nvidia
