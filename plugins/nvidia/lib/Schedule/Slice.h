#ifndef FLAGTREE_NVIDIA_SCHEDULE_SLICE_H
#define FLAGTREE_NVIDIA_SCHEDULE_SLICE_H

#include "flagtree/Support/Builders.h"

namespace flagtree::nvidia {

/// The backward slice that the producer recomputes: the operations that compute
/// the addresses of its loads, and the control flow around them. The producer
/// has its own number of warps, so each tensor is recomputed in every layout
/// that a user needs. A scalar's layout is null.
class Slice {
public:
  explicit Slice(int64_t warps) : warps(warps) {}

  /// False if `value` cannot be computed again. The slice is then of no use.
  bool add(mlir::Value value, mlir::Attribute layout = {});
  /// Adds the loops and branches around `op`.
  bool addControl(mlir::Operation *op);

  bool contains(mlir::Operation *op) const { return operations.contains(op); }
  llvm::ArrayRef<mlir::Operation *> getOperations() const {
    return operations.getArrayRef();
  }

  /// Clones the slice's part of `block` at the insertion point. `visit` is
  /// called in order for each operation of every cloned block, whether it is in
  /// the slice or not.
  void copy(Builder &b, mlir::Block &block,
            llvm::function_ref<void(mlir::Operation *)> visit);
  /// The copy of `value`, or itself if it comes from outside.
  mlir::Value lookup(mlir::Value value, mlir::Attribute layout = {}) const;

private:
  using Key = std::pair<mlir::Value, mlir::Attribute>;

  mlir::Attribute getOperandLayout(mlir::Operation *op, mlir::Value operand,
                                   mlir::Attribute layout) const;
  bool addArgument(mlir::BlockArgument argument, mlir::Attribute layout);
  bool addResult(mlir::OpResult result, mlir::Attribute layout);
  void copyOperation(Builder &b, mlir::Operation *op, mlir::Attribute layout);
  void copyControl(Builder &b, mlir::Operation *op,
                   llvm::function_ref<void(mlir::Operation *)> visit);

  llvm::DenseMap<mlir::Value, llvm::SmallSetVector<mlir::Attribute, 2>> layouts;
  llvm::SetVector<mlir::Operation *> operations;
  llvm::DenseMap<Key, mlir::Value> copies;
  int64_t warps;
  unsigned depth = 0;
};

/// Whether `op` may write global memory, or orders accesses to it. Operations
/// in its regions do not count.
bool mayWriteGlobal(mlir::Operation *op);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_SCHEDULE_SLICE_H
