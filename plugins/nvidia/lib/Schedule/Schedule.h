// The Hopper schedule, which is warp specialisation. Producer warps copy tiles
// into ring buffers in shared memory, and consumer warps run the rest of the
// kernel.

#ifndef FLAGTREE_NVIDIA_SCHEDULE_SCHEDULE_H
#define FLAGTREE_NVIDIA_SCHEDULE_SCHEDULE_H

#include "Dialect/TTGIR.h"
#include "Schedule/Ptx.h"
#include "Schedule/Slice.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree::nvidia {

/// Named barriers. Triton takes those before them, one for each partition.
constexpr int kGateBarrier = 6, kFirstTurnBarrier = 7;

/// Whether `op` is a wgmma, or a dot that Triton lowers otherwise.
inline bool isAnyDot(mlir::Operation *op) {
  return ttg::is(op, "ttng.warp_group_dot", "tt.dot");
}

enum class Copy { TensorMap, Async, ThroughRegisters };

/// A ring buffer in shared memory, with one slot for each pipeline stage. A
/// slot holds one tile and has two mbarriers: the producer signals that it is
/// full, and the consumers that it is empty.
struct Ring {
  ttg::MemDescType slot;
  Copy copy;
  /// The allocation, and the address of the first barrier.
  mlir::Value buffers = {}, barriers = {};
};

/// A feed is a load in a loop that the producer performs for the consumers.
struct Feed {
  mlir::Operation *load;
  /// The index in `Schedule::rings`. Loops share ring buffers, as only one loop
  /// runs at a time.
  size_t ring = 0;
  /// Whether the tile's first dimension is the ring's second.
  bool isTransposed = false;
  /// The producer's layout for the pointers.
  mlir::Attribute layout = {};
  /// Counts the tiles that have passed through the ring buffer, modulo twice
  /// its number of slots. That gives both the slot and the mbarrier's phase.
  mlir::Value counter = {};

  mlir::scf::ForOp getLoop() const {
    return mlir::cast<mlir::scf::ForOp>(load->getParentOp());
  }
};

/// The slot of a ring buffer for one value of its counter.
struct Slot {
  Expr index, parity, full, empty;
};

struct Schedule {
  mlir::Operation *kernel;
  int64_t consumerWarps;
  /// One, unless the producer's own threads copy a large tile.
  int64_t producerWarps = 1;
  llvm::SmallVector<Ring> rings = {};
  llvm::SmallVector<Feed> feeds = {};
  /// The number of slots in every ring buffer.
  int64_t stages = 0;
  /// The number of consumer warp groups on a multiprocessor.
  int64_t residentGroups = 0;
  /// Whether an asynchronous dot may still be running in the next iteration.
  bool carriesDots = true;
  /// Whether the producer has enough registers to keep its addresses between
  /// iterations, instead of recomputing them.
  bool keepsAddresses = false;
  /// Whether this release of Triton has `ttg.barrier`.
  bool hasOwnBarrierOp = false;

  mlir::Block &getBody() const { return kernel->getRegion(0).front(); }
  /// Whether the producer's threads issue copies, and only such as Triton's own
  /// pipeliner would issue too.
  bool copiesAsStockDoes() const {
    auto copies = llvm::map_range(rings, std::mem_fn(&Ring::copy));
    return llvm::is_contained(copies, Copy::Async) &&
           !llvm::is_contained(copies, Copy::ThroughRegisters);
  }
  Expr getNext(Expr counter) const;
  Slot getSlot(const Feed &feed, Expr counter) const;
  /// The buffer of `slot`, in the shape of the load.
  mlir::Value getView(const Feed &feed, const Slot &slot) const;
};

/// Finds the loads for the producer and assigns their ring buffers, or says in
/// a remark why there are none.
bool findFeeds(Schedule &schedule);

/// Whether `allocation`, a user of a load, can be replaced by a ring's `view`.
bool canReadInPlace(mlir::Operation *allocation, ttg::MemDescType view);

/// Threads the feeds' counters through the kernel's `scf` operations.
void addCounters(Schedule &schedule, mlir::Value zero);

/// Adds to `slice` the operations that compute the operands of `feed`.
bool addToSlice(Slice &slice, const Feed &feed);

/// The writes to global memory that need a gate: a named barrier at which the
/// producer and the consumers wait for each other.
struct Gates {
  /// These need one before them, as the producer may still have to read what
  /// they overwrite.
  llvm::SetVector<mlir::Operation *> before;
  /// These need one after them, as the producer may read what they write.
  llvm::SetVector<mlir::Operation *> after;
};

/// None if a gate would be inside a loop that the producer loads for.
std::optional<Gates> findGates(const Schedule &schedule, const Slice &slice);
void createGate(Builder &b, const Schedule &schedule);

/// Emits the producer.
void buildProducer(Builder &b, const Schedule &schedule, Slice &slice,
                   const Gates &gates);

/// Whether `loop` runs at all.
Expr hasIterations(Builder &b, mlir::scf::ForOp loop);

/// Makes two warp groups alternate at the dots of `loop`, if that is safe.
bool takeTurns(const Schedule &schedule, mlir::scf::ForOp loop);

/// Makes the consumers read each feed from its ring buffer.
void rewriteConsumers(const Schedule &schedule);

/// If `op` is a descriptor store with `kLastStoreAttr`, the type of the buffer
/// in shared memory from which it can run asynchronously. Otherwise null.
ttg::MemDescType getStagingType(mlir::Operation *op);
void storeAsynchronously(const Schedule &schedule, mlir::Operation *store,
                         mlir::Value staging);
/// Waits until such stores have read their buffers.
void drainStores(Builder &b);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_SCHEDULE_SCHEDULE_H
