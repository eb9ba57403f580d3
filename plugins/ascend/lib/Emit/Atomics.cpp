// The copy engine adds to global memory and takes minima and maxima, but
// returns nothing. Every other atomic is a load and a store under a lock. The
// vendor's lock will not do: it is granted once to each block, in order.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {

/// The vendor's name for an atomic that the copy engine does, or nothing.
static StringRef getHardwareAtomic(tile::AtomicOp atomic) {
  Operation *update = getOnlyOperation(atomic.getUpdate().front());
  if (!update || !atomic->use_empty() || getElementBits(atomic.getType()) > 32)
    return {};
  return TypeSwitch<Operation *, StringRef>(update)
      .Case([](arith::AddFOp) { return "fadd"; })
      .Case([](arith::AddIOp) { return "add"; })
      .Case([](arith::MaxSIOp) { return "max"; })
      .Case([](arith::MinSIOp) { return "min"; })
      .Default(StringRef());
}

bool needsExclusion(const Accesses &accesses) {
  return llvm::any_of(llvm::make_first_range(accesses), [](Operation *op) {
    auto atomic = dyn_cast<tile::AtomicOp>(op);
    return atomic && getHardwareAtomic(atomic).empty();
  });
}

void Emitter::emitAtomic(tile::AtomicOp atomic) {
  Block &update = atomic.getUpdate().front();
  Walk walk(tiles, atomic, getRoot(atomic));
  walk.remark();

  if (!needsExclusion(accesses)) {
    remarkDone(atomic.getLoc(), "hardware atomic",
               "the copy engine does the update");
    auto isAny = [](Operation *) { return true; };
    if (accesses.mayFollow(atomic, isAny))
      memory.barrier();
    auto write = [&](const Window &target, Value tensor) {
      memory.storeAtomically(target, tensor, getHardwareAtomic(atomic),
                             getOnlyOperation(update)->getName());
    };
    // The vendor's library silently skips an atomic from an unaligned tensor.
    if (walk.canCopyRows()) {
      walk.writeRows(atomic.getInputs()[0], /*isAligned=*/true, write);
    } else {
      Place input = walk.prepare(atomic.getInputs()[0]);
      walk.forEachRun(/*needsUnitStride=*/true, [&](const Run &run) {
        createIf(b, run.isActive, [&] {
          write(run.window.onlyIf(memory.mayWrite), walk.readRun(input, run));
        });
      });
    }
    if (accesses.mayPrecede(atomic, isAny))
      memory.barrier();
    return;
  }

  remarkDeclined(
      atomic.getLoc(), "hardware atomic",
      Twine("the atomic is a load and a store, ") +
          (core.lock ? "under a lock" : "and the kernel runs on one block"),
      "the hardware serves a kernel whose atomics all add, or take a minimum "
      "or a maximum, and whose results are unused");
  SmallVector<Place, 1> inputs;
  for (Value input : atomic.getInputs())
    inputs.push_back(walk.prepare(input));
  updateUnderLock(tiles, walk, inputs, core.lock);
}

/// The vendor's compiler would move a read of the chip's clock out of a loop.
/// This one counts reads instead, each of which takes longer than a tick.
void Emitter::emitClock(tile::ClockOp clock) {
  constexpr int64_t kTickNanoseconds = 100;
  if (!ticks) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(core.mayAlias);
    ticks = memory.allocate(1, b.getI64Type());
  }
  Value now = Expr(b, extractOnly(b, memory.load(*ticks))) + kTickNanoseconds;
  memory.store(*ticks, createSplat(b, now, 1));
  scalars.map(clock.getResult(), now);
}

} // namespace flagtree::ascend
