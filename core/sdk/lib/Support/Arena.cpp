#include "flagtree/Support/Arena.h"

using namespace mlir;
using namespace flagtree;

/// The last operation of the buffer's own block during which it may be used.
Operation *Arena::findLastUse(Operation *buffer) const {
  Operation *last = buffer;
  SetVector<Operation *> users;
  users.insert(buffer);
  users.insert_range(buffer->getUsers());
  for (size_t i = 1; i < users.size(); ++i) {
    Operation *ancestor = buffer->getBlock()->findAncestorOpInBlock(*users[i]);
    if (last->isBeforeInBlock(ancestor))
      last = ancestor;
    for (Operation *producer : {users[i], ancestor})
      for (Value result : producer->getResults())
        if (refers(result))
          users.insert_range(result.getUsers());
  }
  return last;
}

void Arena::plan(Block &block) {
  DenseMap<Operation *, SmallVector<int64_t>> freedAfter;
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        plan(nested);
    if (int64_t size = measure(&op)) {
      offsets.emplace_back(&op, allocate(size));
      freedAfter[findLastUse(&op)].push_back(offsets.back().second);
    }
    for (int64_t offset : freedAfter.lookup(&op))
      taken.erase(offset);
  }
}

int64_t Arena::allocate(int64_t size) {
  int64_t offset = 0;
  for (auto [start, end] : taken) {
    if (offset + size <= start)
      break;
    offset = size < alignment ? end : llvm::alignTo(end, alignment);
  }
  taken[offset] = offset + size;
  total = std::max(total, offset + size);
  return offset;
}
