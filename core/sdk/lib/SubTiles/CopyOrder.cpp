#include "flagtree/SubTiles/CopyOrder.h"

using namespace mlir;

namespace flagtree {

/// Whether the chip would leave `access` and another one unordered.
static auto conflictsWith(const Accesses &accesses, Operation *access) {
  return [&accesses, access](Operation *other) {
    BlockArgument argument = accesses.getArgument(access);
    return (isWrite(access) || isWrite(other)) &&
           (!argument || accesses.getArgument(other) != argument);
  };
}

void CopyOrder::findRanges(ArrayRef<BlockArgument> arguments,
                           ValueRange values) {
  auto accessed =
      llvm::filter_to_vector(arguments, [&](BlockArgument argument) {
        return accesses.isAccessed(argument);
      });
  for (BlockArgument own : accessed) {
    for (BlockArgument other : accessed) {
      if (other == own ||
          !(accesses.mayBeWritten(own) || accesses.mayBeWritten(other)))
        continue;
      Expr start(b, values[other.getArgNumber()]);
      Expr limit = (start >= values[own.getArgNumber()])
                       .select(start, i64(b, INT64_MAX));
      Value &least = limits[own];
      least = least ? limit.min(least) : limit;
    }
  }
}

void CopyOrder::order(Operation *access, const Window &window) {
  if (Value limit = limits.lookup(accesses.getArgument(access))) {
    auto [begin, end] = window.getExtent(b);
    hasStrayed = hasStrayed | (begin < window.root.address) | (end > limit);
  }
  if (accesses.mayFollow(access, conflictsWith(accesses, access)))
    createIf(b, hasStrayed, [&] { memory.barrier(); });
}

void CopyOrder::isolate(Operation *access, function_ref<void()> emit) {
  if (accesses.mayFollow(access, conflictsWith(accesses, access)))
    memory.barrier();
  emit();
  if (accesses.mayPrecede(access, conflictsWith(accesses, access)))
    memory.barrier();
}

void CopyOrder::endBlock(Expr before) {
  if (Value(hasStrayed) != Value(before) &&
      before.getConstant().value_or(0) == 0)
    createIf(b, hasStrayed, [&] { memory.barrier(); });
  hasStrayed = before;
}

} // namespace flagtree
