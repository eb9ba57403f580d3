// Writes the body of a kernel for the vendor's compiler, from tile IR. "Source"
// values belong to the tile IR, and all others to the new kernel.

#ifndef FLAGTREE_ASCEND_FIT_EMITTER_H
#define FLAGTREE_ASCEND_FIT_EMITTER_H

#include "Fit/Effects.h"
#include "Fit/Memory.h"
#include "Fit/Plan.h"
#include "Passes/Passes.h"

#include <map>

namespace flagtree::ascend {

/// What the entry of a kernel provides to its body.
struct Core {
  /// The memref that each pointer argument of the source became.
  llvm::DenseMap<mlir::Value, mlir::Value> roots;
  /// Whether arguments may share memory with one that is written.
  mlir::Value mayAlias;
  /// False on the second vector core of a pair, which must not write results.
  mlir::Value isLead;
  /// One `i32` for each core, all zero. Null if atomics need no lock.
  mlir::Value tickets;
  mlir::Value block;
  /// What the operands of one matrix product may take of L1, and its result of
  /// L0C.
  int64_t operandBytes, productBytes;
  /// Whether a cube core runs beside the vector cores.
  bool isMixed;
};

class Emitter {
public:
  Emitter(Builder &b, Plan &plan, const Effects &effects, Memory &memory,
          Core core)
      : b(b), plan(plan), effects(effects), memory(memory),
        core(std::move(core)) {}

  mlir::LogicalResult emitKernel(mlir::Block &body, mlir::ValueRange arguments);

private:
  /// Where a tile is. It may be in both places.
  struct Place {
    mlir::Value tensor;
    std::optional<Window> window;
    /// Where the tile got its tensor: after an operation, or at a block's
    /// start.
    mlir::Block *block = nullptr;
    mlir::Operation *after = nullptr;
  };
  /// A load that has not happened yet, whose memory a write may overwrite.
  struct PendingLoad {
    mlir::Value tile;
    mlir::BlockArgument root;
    /// Whether its window still leads to the user's memory.
    mlir::Value isInPlace;
    std::optional<Window> copy;
    /// The stores before its last use.
    llvm::SmallVector<mlir::Operation *> stores;
  };
  /// A stretch of a row of an access. It has a single element if `size` is 1.
  struct Run {
    Values indices;
    int dim;
    int64_t size;
    Expr length, isActive;
    /// Empty unless the run is active.
    Window window;

    /// The same stretch of a tile in the spill area.
    Window within(const Window &whole) const;
  };
  /// How an access without a window is walked.
  struct Walk {
    mlir::Value addresses, mask, root;
    mlir::Type element;
    /// -1 if the access goes element by element.
    int dim = -1;
    bool isContiguous = false;
    llvm::MapVector<mlir::Value, Place> leaves = {};
  };

  // Emitter.cpp: blocks, and the places of values.
  /// `finish` reads what the block's terminator passes on.
  Values emitBlock(mlir::Block &block,
                   llvm::function_ref<Values()> finish = nullptr);
  void emit(mlir::Operation *op);
  void emitReshape(mlir::Operation *op);
  void emitInterleaving(mlir::Operation *op);
  void refuse(mlir::Operation *op, const llvm::Twine &reason);
  Expr scalar(mlir::Value source) { return {b, scalars.lookup(source)}; }
  Values getScalars(mlir::ValueRange sources);
  void setTensor(mlir::Value tile, mlir::Value tensor);
  /// Gives `tiles`, of one shape, a place that `compute` fills slice by slice.
  void define(mlir::ValueRange tiles,
              llvm::function_ref<Values(const Slice &)> compute);
  /// Says that a tile, or a scalar, is in `window`. A small one is fetched.
  void defineFrom(mlir::Value source, const Window &window);
  /// Remarks that a tile of `shape` is in the spill area for its size.
  void remarkSpill(Sizes shape);
  /// Returns the shape of the sub-tiles in which it did so.
  Shape write(const Window &target, mlir::Value tile);
  void copy(const Window &target, const Window &source);
  /// The window of a tile, if it has one or only rearranges one that does.
  std::optional<Window> findWindow(mlir::Value tile);
  /// A window of the whole tile in the spill area.
  Window spill(mlir::Value tile);
  Place getPlace(mlir::Value tile);
  mlir::Value read(const Place &place, Sizes shape, mlir::ValueRange indices);

  // Slices.cpp: computing parts of tiles.
  Values slice(mlir::ValueRange tiles, const Slice &part);
  mlir::Value getSlice(mlir::Value tile, const Slice &part);
  Values compute(mlir::Operation *op, const Slice &part);
  Values computeGeneric(mlir::linalg::GenericOp generic, const Slice &part);
  /// Applies a block of scalar operations to each element of `tensors`. Outside
  /// `mask`, it has no effects, and its results are unspecified.
  Values map(mlir::Block &block, mlir::ValueRange tensors, const Slice &part,
             mlir::Value mask = {});
  Values vectorize(mlir::Block &block, mlir::IRMapping &tensors,
                   const Slice &part);

  // Accesses.cpp: loads and stores.
  template <typename Op>
  Window getWindow(Op op, Sizes shape, mlir::Value padding);
  mlir::Value getRoot(mlir::Operation *access, mlir::Type element);
  void savePendingLoads(mlir::Operation *store, const Window &target,
                        Expr isExact);
  PendingLoad *findPendingLoad(mlir::Value tile);
  void emitLoad(tile::LoadOp load);
  void emitStore(tile::StoreOp store);

  // Ordering.cpp: copies through different arguments.
  void findLimits(mlir::Block &body);
  /// Comes before an access of `window`.
  void orderWindow(mlir::Operation *access, const Window &window);
  void orderWalk(mlir::Operation *access, const Walk &walk,
                 llvm::function_ref<void()> body);
  /// The window of an access that has a scalar for its address.
  Window getElementWindow(mlir::Operation *access, mlir::Type element);
  /// Ends a block, at whose start `hasStrayed` was `before`.
  void forgetStrays(mlir::Value before);

  // Gathers.cpp: accesses without a window.
  Walk planWalk(mlir::Operation *access, mlir::Type element,
                int preferredDim = -1);
  Walk planFallback(mlir::Block &fallback, const Window &window);
  static void remarkWalk(mlir::Operation *access, const Walk &walk);
  Run traceRun(const Walk &walk, mlir::ValueRange indices, int64_t size,
               bool needsUnitStride);
  void forEachRun(const Walk &walk, bool needsUnitStride,
                  llvm::function_ref<void(const Run &)> body);
  Place getPlaceForElements(mlir::Value tile);
  Place getPlaceForRuns(const Walk &walk, mlir::Value value);
  mlir::Value readRun(const Place &place, Sizes shape, const Run &run);

  void gatherRuns(const Walk &walk, const Window &target, mlir::Value padding);
  void scatterRuns(const Walk &walk, const Place &source);
  void emitGather(tile::GatherOp gather);
  void emitScatter(tile::ScatterOp scatter);

  // Atomics.cpp.
  void emitAtomic(tile::AtomicOp atomic);
  void emitClock(tile::ClockOp clock);
  void holdLock(llvm::function_ref<void()> body);

  // Reductions.cpp.
  void emitReduce(tile::ReduceOp reduce);
  Values reduceTree(mlir::Block &combiner, Values tensors, Shape sizes,
                    int64_t axis);
  void emitScan(tile::ScanOp scan);

  // Dots.cpp.
  void emitDot(mlir::Operation *dot);
  void emitAccumulation(mlir::scf::ForOp loop);
  void forEachProduct(
      mlir::Value result, mlir::Value isEmpty,
      llvm::function_ref<mlir::Value(const Slice &, mlir::Value)> multiply);
  mlir::Value multiply(mlir::Operation *dot, const Slice &part,
                       mlir::Value sum);

  // ControlFlow.cpp.
  mlir::Value getCarried(mlir::Value source);
  void setCarried(mlir::Value source, mlir::Value carried);
  bool isLarge(mlir::Value source) const;
  /// `createLoop` for tensors, which may be boolean.
  Values
  carryThroughLoop(Expr lower, Expr upper, int64_t step,
                   mlir::ValueRange tensors,
                   llvm::function_ref<Values(Expr, mlir::ValueRange)> body);
  /// Passes values between regions: large tiles through a home of their own.
  struct Channel {
    llvm::SmallVector<mlir::Type> types;
    llvm::SmallVector<std::optional<Window>, 1> homes;
  };
  Channel openChannel(mlir::ValueRange sources, bool carriesTiles);
  Values send(const Channel &channel, mlir::ValueRange sources);
  void receive(const Channel &channel, mlir::ValueRange sources,
               mlir::ValueRange carried);
  Values emitFor(mlir::scf::ForOp loop, mlir::Value sum = {});
  void emitWhile(mlir::scf::WhileOp loop);
  void emitBranches(mlir::Operation *op, llvm::ArrayRef<mlir::Value> conditions,
                    llvm::ArrayRef<mlir::Region *> regions);

  Builder &b;
  Plan &plan;
  const Effects &effects;
  Memory &memory;
  Core core;
  /// Also holds the sums of accumulating loops, which only the cube core has.
  mlir::IRMapping scalars;
  llvm::DenseMap<mlir::Value, Place> places;
  llvm::SmallVector<PendingLoad, 1> pendingLoads;
  /// For each pointer argument, the next address at which another one begins,
  /// if either is written. An access outside that range *strays*.
  llvm::DenseMap<mlir::Value, mlir::Value> limits;
  /// Whether an access of this block, or before it in an outer one, strayed.
  mlir::Value hasStrayed;
  /// The slices that the current call of `slice` has computed.
  std::map<llvm::SmallVector<intptr_t>, mlir::Value> slices;
  /// What `linalg.index` gives, while a generic runs on the scalar unit.
  Values position;
  /// The part of the product that the current accumulating loop computes.
  const Slice *accumulated = nullptr;
  std::optional<Window> ticks;
  bool refused = false;
};

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_FIT_EMITTER_H
