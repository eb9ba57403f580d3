// The ways in which `stream-loads` can start a loop's loads early.

#ifndef FLAGTREE_NVIDIA_PASSES_STREAM_H
#define FLAGTREE_NVIDIA_PASSES_STREAM_H

#include "Analysis/Alignment.h"
#include "flagtree/Support/Builders.h"

#include "mlir/IR/IRMapping.h"

namespace flagtree::nvidia {

class Stream {
public:
  Stream(mlir::scf::ForOp loop, const Alignment &alignment, int64_t threads);

  /// What a thread needs for the tiles that can be loaded ahead.
  int64_t countRegisters() const { return registers; }
  bool hasStores() const { return !stores.empty(); }

  /// Each returns whether it has changed the loop. The first two put a faster
  /// copy before it, which leaves it the iterations from the first conflict on.
  bool takeInBatches(int64_t count, int64_t prefetchBytes);
  bool pipeline(int64_t stages);
  bool prefetch(int64_t distanceBytes);

private:
  /// A load or store of the loop. The scalars are computed just before it.
  struct Access {
    mlir::Operation *op;
    /// The addresses of its first and last byte, where `guard` holds. Or null.
    mlir::Value first = {}, last = {}, guard = {};
    /// Whether the mask is all true. Set only if the access is faster unmasked.
    mlir::Value isFull = {};
  };
  using Accesses = llvm::SmallVector<Access>;

  bool isKnownAhead(mlir::Value value, int depth = 64);
  Access describe(mlir::Operation *op);
  mlir::Value getAdvance(mlir::Value carried);
  mlir::IRMapping lookAhead(mlir::ValueRange now, Expr iterations);
  mlir::Value copyAhead(mlir::Value value, mlir::IRMapping &copies);

  bool canCompare(const Accesses &accesses) const;
  Expr checkOverlap(const Accesses &accesses, Expr first, int64_t count);
  Expr checkFull(Expr first, int64_t count);
  Expr findEnd(int64_t stride, llvm::function_ref<Expr(Expr)> holdsFrom);

  void emitBatch(mlir::ValueRange now, int64_t count);
  Expr reaches(Expr index, Expr iterations);
  bool emitPrefetch(mlir::ValueRange now, int64_t count, int64_t distanceBytes);

  mlir::scf::ForOp loop;
  const Alignment &alignment;
  int64_t threads, registers = 0;
  Builder b;
  Accesses loads, stores;
  bool hasOtherWrites = false;
  llvm::DenseSet<mlir::Value> knownAhead;
};

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PASSES_STREAM_H
