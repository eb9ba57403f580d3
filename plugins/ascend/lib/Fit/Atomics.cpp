// The copy engine adds to global memory and takes minima and maxima, but
// returns nothing. Every other atomic is a load and a store under a lock. The
// vendor's lock will not do: it is granted once to each block, in order.

#include "Fit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {

/// Lamport's bakery, which needs only loads and stores. It is fair, so programs
/// that spin on an atomic do not starve the one that they wait for.
void Emitter::holdLock(function_ref<void()> body) {
  memory.barrier();
  if (!core.tickets) {
    body();
    return memory.barrier();
  }
  Type i32 = b.getI32Type();
  Expr idle = Expr::constant(b, i32, 0);
  Window tickets{core.tickets,         i64(b, 0),    {i64(b, 1)}, {i64(b, 0)},
                 {i64(b, kMaxBlocks)}, {kMaxBlocks}, idle};
  auto show = [&](Value ticket) {
    memory.store(tickets.slice(b, {{core.block}, {1}}),
                 createSplat(b, ticket, 1));
    memory.barrier();
  };
  auto greatest = [&](Value tensor) {
    return Expr(
        b, createReduction(b, arith::MaxSIOp::getOperationName(), tensor, 0));
  };
  // A core that is still drawing shows a ticket before all others.
  show(idle.like(-1));
  Expr mine = greatest(memory.load(tickets)).max(0) + 1;
  show(mine);
  createWhile(
      b, {},
      [&](ValueRange) {
        memory.barrier();
        Expr shown(b, memory.load(tickets)),
            cores(b, createPositions(b, getWhole(b, kMaxBlocks), 0));
        Expr winsTie =
            cores < createSplat(b, Expr(b, core.block).to(i32), kMaxBlocks);
        Expr isAhead = (shown != 0) & (shown - winsTie.unsignedTo(i32) <
                                       createSplat(b, mine, kMaxBlocks));
        return greatest(isAhead.unsignedTo(i32)) != 0;
      },
      [](ValueRange) { return Values(); });
  memory.barrier();
  body();
  memory.barrier();
  show(idle);
}

void Emitter::emitAtomic(tile::AtomicOp atomic) {
  Value result = atomic.getResult();
  Sizes shape = getShape(result);
  Block &update = atomic.getUpdate().front();
  Walk walk = planWalk(atomic, getElementTypeOrSelf(result));
  remarkWalk(atomic, walk);
  SmallVector<Place, 1> inputs;
  for (Value input : atomic.getInputs())
    inputs.push_back(getPlaceForRuns(walk, input));

  if (!effects.needsExclusion()) {
    remarkDone(atomic.getLoc(), "hardware atomic",
               "the copy engine does the update");
    auto isAny = [](Operation *) { return true; };
    if (effects.mayFollow(atomic, isAny))
      memory.barrier();
    forEachRun(walk, /*needsUnitStride=*/true, [&](const Run &run) {
      createIf(b, run.isActive, [&] {
        memory.storeAtomically(
            run.window.onlyIf({b, core.isLead}), readRun(inputs[0], shape, run),
            getHardwareAtomic(atomic), getOnlyOperation(update)->getName());
      });
    });
    if (effects.mayPrecede(atomic, isAny))
      memory.barrier();
    return;
  }

  remarkDeclined(
      atomic.getLoc(), "hardware atomic",
      Twine("the atomic is a load and a store, ") +
          (core.tickets ? "under a lock" : "and the kernel runs on one block"),
      "the hardware serves a kernel whose atomics all add, or take a minimum "
      "or a maximum, and whose results are unused");
  Window home =
      memory.allocate(shape.empty() ? Shape{1} : shape, walk.element, walk.dim);
  holdLock([&] {
    forEachRun(walk, /*needsUnitStride=*/true, [&](const Run &run) {
      Values operands{memory.load(run.window)};
      for (const Place &input : inputs)
        operands.push_back(readRun(input, shape, run));
      if (!result.use_empty())
        memory.store(shape.empty() ? home : run.within(home), operands[0]);
      // An atomic load has nothing to write.
      if (!inputs.empty())
        memory.store(run.window.onlyIf({b, core.isLead}),
                     map(update, operands, getWhole(b, run.size))[0]);
    });
  });
  if (!result.use_empty())
    defineFrom(result, home);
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
