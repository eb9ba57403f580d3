#include "flagtree/SubTiles/Lock.h"

using namespace mlir;

namespace flagtree {

/// Lamport's bakery, which needs only loads and stores. It is fair, so programs
/// that spin on an atomic do not starve the one that they wait for.
static void hold(Scratchpad &memory, std::optional<Lock> lock,
                 function_ref<void()> body) {
  Builder &b = memory.b;
  memory.barrier();
  if (!lock) {
    body();
    return memory.barrier();
  }
  Type i32 = b.getI32Type();
  Expr idle = Expr::constant(b, i32, 0);
  Window tickets{lock->tickets,         i64(b, 0),     {i64(b, 1)}, {i64(b, 0)},
                 {i64(b, lock->cores)}, {lock->cores}, idle};
  auto show = [&](Value ticket) {
    memory.store(tickets.slice(b, {{lock->core}, {1}}),
                 createSplat(b, ticket, 1));
    memory.barrier();
  };
  auto greatest = [&](Value tensor) {
    return Expr(b, lock->findGreatest({b, tensor}));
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
            cores(b, createPositions(b, getWhole(b, lock->cores), 0));
        Expr winsTie =
            cores < createSplat(b, Expr(b, lock->core).to(i32), lock->cores);
        Expr isAhead = (shown != 0) & (shown - winsTie.unsignedTo(i32) <
                                       createSplat(b, mine, lock->cores));
        return greatest(isAhead.unsignedTo(i32)) != 0;
      },
      [](ValueRange) { return Values(); });
  memory.barrier();
  body();
  memory.barrier();
  show(idle);
}

void updateUnderLock(Tiles &tiles, const Walk &walk, ArrayRef<Place> inputs,
                     std::optional<Lock> lock) {
  Builder &b = tiles.b;
  Scratchpad &memory = tiles.memory;
  Value result = walk.access->getResult(0);
  Sizes shape = getShape(result);
  Block &update = walk.access->getRegion(0).front();
  Window buffer =
      memory.allocate(shape.empty() ? Shape{1} : shape, walk.element, walk.dim);
  hold(memory, lock, [&] {
    walk.forEachRun(/*needsUnitStride=*/true, [&](const Run &run) {
      Values operands{memory.load(run.window)};
      for (const Place &input : inputs)
        operands.push_back(walk.readRun(input, run));
      if (!result.use_empty())
        memory.store(shape.empty() ? buffer : run.within(buffer), operands[0]);
      // An atomic load has nothing to write.
      if (!inputs.empty())
        memory.store(run.window.onlyIf(memory.mayWrite),
                     tiles.map(update, operands, getWhole(b, run.size))[0]);
    });
  });
  if (!result.use_empty())
    tiles.defineFrom(result, buffer);
}

} // namespace flagtree
