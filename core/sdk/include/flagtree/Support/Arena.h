#ifndef FLAGTREE_SUPPORT_ARENA_H
#define FLAGTREE_SUPPORT_ARENA_H

#include "mlir/IR/Operation.h"

#include <map>

namespace flagtree {

/// Places the buffers of a kernel in one memory, which they share by their
/// lifetimes. Each gets the lowest free range, in program order.
class Arena {
public:
  /// The size of the buffer that an operation makes, or 0.
  using Measure = std::function<int64_t(mlir::Operation *)>;
  /// Whether a result may refer to a buffer that its operation uses. No such
  /// reference may outlive the buffer's block.
  using Refers = std::function<bool(mlir::Value)>;

  /// Buffers smaller than `alignment` are not aligned.
  Arena(mlir::Block &body, int64_t alignment, Measure measure, Refers refers)
      : alignment(alignment), measure(measure), refers(refers) {
    plan(body);
  }

  llvm::ArrayRef<std::pair<mlir::Operation *, int64_t>> getOffsets() const {
    return offsets;
  }
  int64_t getSize() const { return total; }

private:
  void plan(mlir::Block &block);
  mlir::Operation *findLastUse(mlir::Operation *buffer) const;
  int64_t allocate(int64_t size);

  int64_t alignment, total = 0;
  Measure measure;
  Refers refers;
  std::map<int64_t, int64_t> taken;
  llvm::SmallVector<std::pair<mlir::Operation *, int64_t>> offsets;
};

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_ARENA_H
