#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {

void Emitter::emit(Operation *op) {
  if (isDot(op))
    emitDot(op);
  else if (auto loop = dyn_cast<scf::ForOp>(op); loop && findSum(loop))
    emitAccumulation(loop);
  else if (auto atomic = dyn_cast<tile::AtomicOp>(op))
    emitAtomic(atomic);
  else if (auto clock = dyn_cast<tile::ClockOp>(op))
    emitClock(clock);
  else
    SubTileEmitter::emit(op);
}

} // namespace flagtree::ascend
