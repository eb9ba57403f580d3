// Copies overlap each other. The vendor's compiler orders only those that go
// through one argument, so the others wait wherever their addresses may meet.

#include "Fit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {

/// Whether `other` and `access` would have to be ordered by us.
static auto conflictsWith(const Effects &effects, Operation *access) {
  return [&effects, access](Operation *other) {
    BlockArgument root = effects.getRoot(access);
    return (isWrite(access) || isWrite(other)) &&
           (!root || effects.getRoot(other) != root);
  };
}

void Emitter::findLimits(Block &body) {
  hasStrayed = boolean(b, !effects.knowsEveryRoot());
  for (BlockArgument root : body.getArguments()) {
    for (BlockArgument other : body.getArguments()) {
      if (other == root || !effects.isAccessed(root) ||
          !effects.isAccessed(other) ||
          !(effects.isWritten(root) || effects.isWritten(other)))
        continue;
      Expr limit = (scalar(other) >= scalar(root))
                       .select(scalar(other), i64(b, INT64_MAX));
      Value &least = limits[root];
      least = least ? limit.min(least) : limit;
    }
  }
}

void Emitter::orderWindow(Operation *access, const Window &window) {
  BlockArgument root = effects.getRoot(access);
  if (Value limit = limits.lookup(root)) {
    auto [begin, end] = getExtent(b, window);
    hasStrayed = Expr(b, hasStrayed) | (begin < scalar(root)) | (end > limit);
  }
  if (effects.mayFollow(access, conflictsWith(effects, access)))
    createIf(b, hasStrayed, [&] { memory.barrier(); });
}

Window Emitter::getElementWindow(Operation *access, Type element) {
  Value root = getRoot(access, element);
  return {root,
          getOffset(b, root, scalar(access->getOperand(0))),
          {i64(b, 1)},
          {i64(b, 0)},
          {i64(b, 1)},
          {1},
          Expr::constant(b, element, 0)};
}

void Emitter::orderWalk(Operation *access, const Walk &walk,
                        function_ref<void()> body) {
  if (!isTile(walk.addresses)) {
    orderWindow(access, getElementWindow(access, walk.element));
    return body();
  }
  if (effects.mayFollow(access, conflictsWith(effects, access)))
    memory.barrier();
  body();
  if (effects.mayPrecede(access, conflictsWith(effects, access)))
    memory.barrier();
}

void Emitter::forgetStrays(Value before) {
  // A barrier would keep the cube core from holding a loop's sum.
  if (hasStrayed != before && Expr(b, before).getConstant().value_or(0) == 0 &&
      !accumulated)
    createIf(b, hasStrayed, [&] { memory.barrier(); });
  hasStrayed = before;
}

} // namespace flagtree::ascend
