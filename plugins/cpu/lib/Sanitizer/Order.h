// Which accesses of two programs are ordered by atomics.

#ifndef FLAGTREE_CPU_SANITIZER_ORDER_H
#define FLAGTREE_CPU_SANITIZER_ORDER_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"

#include <mutex>
#include <vector>

namespace flagtree::cpu {

/// A stretch of a program without synchronisation. A program's first has that
/// program's number, and each has a greater one than all that it follows.
using Epoch = uint64_t;

/// A release is noted before its access and an acquisition after it. So no
/// order that the programs had is missed, and no race is invented.
class Order {
public:
  explicit Order(uint64_t programs) : programs(programs) {}

  /// Both return the epoch in which the program goes on.
  Epoch release(Epoch current, llvm::ArrayRef<uint64_t> addresses);
  Epoch acquire(Epoch current, llvm::ArrayRef<uint64_t> addresses);

  /// Only after the launch.
  bool precedes(Epoch first, Epoch second);

private:
  Epoch join(Epoch first, Epoch second);

  const uint64_t programs;
  std::mutex mutex;
  /// The two epochs that each later one follows.
  std::vector<std::pair<Epoch, Epoch>> parents;
  /// The epoch that follows all releases at an address.
  llvm::DenseMap<uint64_t, Epoch> released;
  llvm::DenseMap<std::pair<Epoch, Epoch>, bool> answers;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SANITIZER_ORDER_H
