// The thread blocks that together run one program, for `split-rows`.

#ifndef FLAGTREE_NVIDIA_PASSES_CLUSTER_H
#define FLAGTREE_NVIDIA_PASSES_CLUSTER_H

#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Builders.h"

namespace flagtree::nvidia {

class Cluster {
public:
  /// Prepares, at the kernel's start, for `reductions`. None of them may run
  /// more than once.
  Cluster(Builder &b, int64_t blocks, llvm::ArrayRef<tt::ReduceOp> reductions);

  int64_t getSize() const { return blocks; }
  /// The number of this block within the cluster.
  mlir::Value getRank() const { return rank; }

  /// Must run once before either of the following.
  void waitUntilStarted(Builder &b) const;
  /// A barrier that also orders the blocks' accesses to memory.
  void synchronize(Builder &b) const;
  /// Replaces a reduction of this block's part by that of all parts.
  void completeReduction(Builder &b, tt::ReduceOp reduction) const;

private:
  Values exchange(Builder &b, int64_t mailbox, mlir::ValueRange words) const;

  int64_t blocks;
  mlir::Value rank, shared;
  /// Each reduction has a mailbox at this offset from `shared`. That is an
  /// mbarrier, and then a 64-bit word for each block and result.
  llvm::DenseMap<mlir::Operation *, int64_t> mailboxes;
};

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PASSES_CLUSTER_H
