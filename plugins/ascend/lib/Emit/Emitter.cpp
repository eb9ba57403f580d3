#include "Emit/Emitter.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree::ascend {

void Emitter::emit(Operation *op) {
  if (isDot(op))
    emitDot(op);
  else if (auto loop = dyn_cast<scf::ForOp>(op))
    findSum(loop) ? emitAccumulation(loop) : emitLoop(loop);
  else if (directStore && op == directStore->store)
    createIf(b, !Expr(b, directStore->isDone), [&] {
      llvm::SaveAndRestore outside(copies.hasStrayed);
      SubTileEmitter::emit(op);
    });
  else if (directStore && op == directStore->store.getValue().getDefiningOp())
    return;
  else if (auto atomic = dyn_cast<tile::AtomicOp>(op))
    emitAtomic(atomic);
  else if (auto clock = dyn_cast<tile::ClockOp>(op))
    emitClock(clock);
  else
    SubTileEmitter::emit(op);
}

} // namespace flagtree::ascend
