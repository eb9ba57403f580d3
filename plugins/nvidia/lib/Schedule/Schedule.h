// A kernel as a producer, which copies tiles into rings of buffers in shared
// memory, and consumers, which run the rest of it.

#ifndef FLAGTREE_NVIDIA_SCHEDULE_SCHEDULE_H
#define FLAGTREE_NVIDIA_SCHEDULE_SCHEDULE_H

#include "Dialect/TTGIR.h"
#include "Schedule/Ptx.h"
#include "Schedule/Slice.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree::nvidia {

/// Named barriers. Triton takes those before them, one for each partition.
constexpr int kGateBarrier = 6, kFirstTurnBarrier = 7;

enum class Copy { TensorMap, Async, ThroughRegisters };

/// Buffers that are filled and read in turn. Each has two barriers: the
/// producer signals that it is full, and the consumers that it is empty.
struct Ring {
  ttg::MemDescType slot;
  Copy copy;
  /// The allocation, and the address of the first barrier.
  mlir::Value buffers = {}, barriers = {};
};

/// A load in a loop that the producer takes over.
struct Feed {
  mlir::Operation *load;
  /// Loops share rings, as only one runs at a time.
  size_t ring = 0;
  /// Whether the tile's first dimension is the ring's second.
  bool isTransposed = false;
  /// The producer's layout for the pointers.
  mlir::Attribute layout = {};
  /// Counts the ring's tiles, modulo twice its length.
  mlir::Value counter = {};

  mlir::scf::ForOp getLoop() const {
    return mlir::cast<mlir::scf::ForOp>(load->getParentOp());
  }
};

/// A ring's buffer for one value of its counter.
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
  /// The length of every ring.
  int64_t stages = 0;
  /// The warp groups of consumers on a multiprocessor.
  int64_t residentGroups = 0;
  /// Whether a dot may run on into the next iteration.
  bool carriesDots = true;
  /// Whether the producer has the registers to keep its addresses.
  bool keepsAddresses = false;
  /// Whether this release of Triton has `ttg.barrier`.
  bool hasOwnBarrierOp = false;

  mlir::Block &getBody() const { return kernel->getRegion(0).front(); }
  Expr getNext(Expr counter) const;
  Slot getSlot(const Feed &feed, Expr counter) const;
  /// The buffer of `slot`, in the shape of the load.
  mlir::Value getView(const Feed &feed, const Slot &slot) const;
};

/// Finds the feeds and their rings, or says in a remark why there are none.
bool findFeeds(Schedule &schedule);

/// Whether `allocation`, a user of a load, can be replaced by a ring's `view`.
bool canReadInPlace(mlir::Operation *allocation, ttg::MemDescType view);

/// Carries the feeds' counters through the kernel's control flow.
void addCounters(Schedule &schedule, mlir::Value zero);

/// Adds what the producer needs for `feed`.
bool addToSlice(Slice &slice, const Feed &feed);

/// Writes around which the producer and the consumers meet.
struct Gates {
  /// The producer may still have to read what they overwrite.
  llvm::SetVector<mlir::Operation *> before;
  /// The producer may read what they have written.
  llvm::SetVector<mlir::Operation *> after;
};

/// None if a gate would be in a loop with feeds.
std::optional<Gates> findGates(const Schedule &schedule, const Slice &slice);
void createGate(Builder &b, const Schedule &schedule);

/// Emits the producer.
void buildProducer(Builder &b, const Schedule &schedule, Slice &slice,
                   const Gates &gates);

/// Whether `loop` runs at all.
Expr hasIterations(Builder &b, mlir::scf::ForOp loop);

/// Makes two warp groups alternate at the dots of `loop`, if that is safe.
bool takeTurns(const Schedule &schedule, mlir::scf::ForOp loop);

/// Makes the kernel read its feeds from their rings.
void rewriteConsumers(const Schedule &schedule);

/// The buffer through which `op` can run beside what follows it, if it is a
/// marked descriptor store. Or null.
ttg::MemDescType getStagingType(mlir::Operation *op);
void storeAsynchronously(const Schedule &schedule, mlir::Operation *store,
                         mlir::Value staging);
/// Waits until such stores have read their buffers.
void drainStores(Builder &b);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_SCHEDULE_SCHEDULE_H
