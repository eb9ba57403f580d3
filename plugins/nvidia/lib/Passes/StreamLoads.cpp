#include "Analysis/Trips.h"
#include "Passes/Passes.h"
#include "Passes/Stream.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_STREAMLOADS
#include "Passes.h.inc"

/// With so many registers a thread, all of a multiprocessor's threads are
/// resident, or half of them.
static constexpr int64_t kFullRegisters = 32, kHalfRegisters = 64;
static constexpr int64_t kScalarRegisters = 8;
/// A thread that loads so many in one iteration keeps the memory busy.
static constexpr int64_t kEnoughRegisters = 16;
/// Only a few thread blocks of this size fit in a multiprocessor.
static constexpr int64_t kWideBlock = 512;
/// Unrolling a longer body would cost more compile time than it gains.
static constexpr int64_t kMostCopiedOperations = 600;
/// Larger thread blocks keep the memory busy as soon as every multiprocessor
/// has one.
static constexpr int64_t kWidestBlockToPrefetch = 256;
static constexpr int64_t kStages = 3;
/// More shared memory would leave room for fewer thread blocks than their
/// registers do.
static constexpr int64_t kMostBufferBytesOfThread = 512,
                         kMostBufferBytes = 128 << 10;

static void hoistInvariantScalars(scf::ForOp loop) {
  for (Operation &op :
       llvm::make_early_inc_range(loop.getBody()->without_terminator()))
    if (isPure(&op) && op.getNumResults() == 1 && op.getNumRegions() == 0 &&
        op.getResultTypes()[0].isInteger() &&
        llvm::all_of(op.getOperands(), [&](Value operand) {
          return loop.isDefinedOutsideOfLoop(operand);
        }))
      op.moveBefore(loop);
}

static bool carriesTile(scf::ForOp loop) {
  return llvm::any_of(loop.getResults(), isTile);
}

namespace {
struct StreamLoads : impl::StreamLoadsBase<StreamLoads> {
  using Base::Base;

  /// Triton moves the cross-thread part of such a reduction out of the loop,
  /// but would not do so in the unrolled copy.
  static bool reducesLoadAlongAxis(Operation *op) {
    return isa<tt::ReduceOp>(op) && isTile(op->getResult(0)) &&
           op->getOperand(0).getDefiningOp<tt::LoadOp>();
  }

  static bool isCandidate(Operation *op) {
    auto loop = dyn_cast<scf::ForOp>(op);
    return loop && !loop.getUnsignedCmp() &&
           getElementBits(loop.getStep().getType()) >= 32 &&
           !holdsScheduledCode(loop) && !loop.getOps<tt::LoadOp>().empty() &&
           !holdsAny(loop, [&](Operation *inner) {
             return (inner != op && isa<LoopLikeOpInterface>(inner)) ||
                    reducesLoadAlongAxis(inner);
           });
  }

  /// In a short loop, the checks and the registers cost more than they gain.
  /// A recurrence of unknown length, which takes single steps, counts as long.
  bool isLong(scf::ForOp loop) {
    if (std::optional<int64_t> trips = estimateTrips(loop, *sizes))
      return *trips >= leastTrips;
    return matchPattern(loop.getStep(), m_One()) && carriesTile(loop);
  }

  /// For the loop-carried tiles, and one tile that is being computed.
  int64_t estimateOtherRegisters(scf::ForOp loop) {
    auto share = [&](Value tile) -> int64_t {
      return llvm::divideCeil(ShapedType::getNumElements(getShape(tile)),
                              threads);
    };
    int64_t carried = 0, computed = 0;
    for (Value tile : llvm::make_filter_range(loop.getResults(), isTile))
      carried += share(tile);
    for (tt::LoadOp load : loop.getOps<tt::LoadOp>())
      computed = std::max(computed, share(load));
    return kScalarRegisters + carried + computed;
  }

  /// Returns how many registers the rewritten loop should get, or 0 for any
  /// number. None if it stays as it is.
  std::optional<int64_t> rewrite(scf::ForOp loop, const Alignment &alignment) {
    int64_t size = 0;
    loop.walk([&](Operation *) { ++size; });
    int64_t others = estimateOtherRegisters(loop);
    Stream stream(loop, alignment, threads);
    int64_t loaded = stream.countRegisters();
    if (loaded == 0)
      return std::nullopt;
    int64_t distance =
        threads <= kWidestBlockToPrefetch ? int64_t(prefetchBytes) : 0;
    auto batch = [&](int64_t registers, int64_t most, int64_t distance) {
      // The first iteration's loads become the tile that is being computed.
      int64_t count = std::min({(registers - others) / loaded + 1,
                                kMostCopiedOperations / size, most,
                                int64_t(mostIterations)});
      return count > 1 && loaded < kEnoughRegisters &&
             stream.takeInBatches(llvm::bit_floor(uint64_t(count)), distance);
    };
    auto pipeline = [&] {
      int64_t bytes = (kStages - 1) * loaded * 4;
      return stream.hasStores() && bytes <= kMostBufferBytesOfThread &&
             bytes * threads <= kMostBufferBytes && stream.pipeline(kStages);
    };
    // While a thread block waits at a reduction's barrier, or for its last
    // warp, only other resident ones can use the memory.
    bool waits = holdsAny(loop, llvm::IsaPred<tt::ReduceOp, tt::ScanOp>),
         isWide = threads >= kWideBlock;
    if (waits && pipeline())
      return 0;
    if ((waits || isWide) && batch(kFullRegisters, 2, 0))
      return kFullRegisters;
    if (!waits && batch(kHalfRegisters, mostIterations, distance))
      return kHalfRegisters;
    if (!waits && (!isWide || carriesTile(loop)) && pipeline())
      return 0;
    if (!stream.hasStores() && distance && stream.prefetch(distance))
      return 0;
    return std::nullopt;
  }

  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || holdsScheduledCode(kernel) || !holdsAny(kernel, isCandidate))
      return;
    // Work on a copy, so that loops stay unchanged unless one is rewritten.
    auto copy = cast<tt::FuncOp>(OpBuilder(kernel).clone(*kernel));
    scalarizeAdvances(copy);
    copy.walk(hoistInvariantScalars);
    Alignment alignment(copy);
    // The most that any rewritten loop asks for. Empty while there is none.
    std::optional<int64_t> registers;
    rewriteEach<scf::ForOp>(copy, [&](Builder &, scf::ForOp loop) {
      if (isCandidate(loop) && isLong(loop))
        registers = std::max(registers, rewrite(loop, alignment));
      else if (isCandidate(loop))
        remarkDeclined(loop.getLoc(), "streams",
                       "the loop is short, or its length is not known");
    });
    eraseDeadCode(copy);
    if (registers) {
      recordRewrite(copy, "streams");
      recordFact(copy, "stream_registers",
                 OpBuilder(copy).getI64IntegerAttr(*registers));
    }
    (registers ? kernel : copy).erase();
  }
};
} // namespace
} // namespace flagtree::nvidia
