#include "Schedule/Resources.h"
#include "Schedule/Marks.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

static constexpr int64_t kRegisterFile = 64 << 10, kRegisterStep = 8,
                         kMostRegisters = 248, kLeastRegisters = 24;
/// The shared memory that the driver reserves for each thread block, and that
/// our mbarriers take.
static constexpr int64_t kBlockOverheadBytes = 2 << 10;
/// For addresses, counters and short vectors.
static constexpr int64_t kScalarRegisters = 20, kMarginRegisters = 28;
/// The registers that ptxas needs beside the accumulator of the largest wgmma.
static constexpr int64_t kInstructionRegisters = 32;
static constexpr int64_t kUsualStages = 3, kMostStages = 6;
static constexpr int64_t kMostDotColumns = 256;
/// Triton converts a large tile's layout in several rounds.
static constexpr int64_t kMostScratchBytes = 16 << 10;

static int64_t countBytes(Type type) {
  if (auto view = dyn_cast<ttg::MemDescType>(type))
    type = view.getTile();
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile && tile.getElementType().isIntOrFloat()
             ? tile.getNumElements() * getElementBytes(tile)
             : 0;
}

/// Counts the loop-carried tiles, and the results of the loop's other dots
/// together with their casts to narrower types.
static int64_t estimateConsumerRegisters(const Schedule &schedule) {
  int64_t most = 0;
  for (const Feed &feed : schedule.feeds) {
    scf::ForOp loop = feed.getLoop();
    int64_t bytes = 0;
    for (Value carried : loop.getRegionIterArgs())
      bytes += countBytes(carried.getType());
    for (Operation &op : *loop.getBody())
      if (isAnyDot(&op) &&
          !llvm::is_contained(loop.getYieldedValues(), op.getResult(0)))
        bytes += countBytes(op.getResultTypes()[0]) * 5 / 4;
    most = std::max(most, bytes);
  }
  return most / 4 / (schedule.consumerWarps * ptx::kWarpSize) +
         kScalarRegisters;
}

/// ptxas needs enough registers for the largest instruction at launch, before
/// the producer has released any.
static int64_t findLeastLaunchRegisters(const Schedule &schedule) {
  int64_t columns = 0;
  schedule.kernel->walk([&](Operation *op) {
    if (ttg::is(op, "ttng.warp_group_dot"))
      columns = std::max(columns, getShape(op->getResult(0)).back());
  });
  return std::min(columns, kMostDotColumns) / 2 + kInstructionRegisters;
}

static int64_t estimateProducerRegisters(const Schedule &schedule,
                                         bool keepsAddresses) {
  DenseMap<Block *, int64_t> byLoop;
  int64_t most = 0;
  for (const Feed &feed : schedule.feeds) {
    auto mark = feed.load->getAttrOfType<DenseI64ArrayAttr>(kVectorAttr);
    if (!feed.layout)
      continue;
    int64_t copies = llvm::divideCeil(
        ShapedType::getNumElements(getShape(feed.load->getResult(0))),
        mark[1] * schedule.producerWarps * ptx::kWarpSize);
    // An offset for each copy, and perhaps its address.
    int64_t each =
        keepsAddresses || schedule.rings[feed.ring].copy != Copy::Async ? 3 : 1;
    most = std::max(most, byLoop[feed.load->getBlock()] += copies * each);
  }
  return llvm::alignTo(kLeastRegisters + (most ? kRegisterStep + most : 0),
                       kRegisterStep);
}

bool worksBetweenDots(const Schedule &schedule) {
  return llvm::any_of(schedule.feeds, [](const Feed &feed) {
    return llvm::any_of(*feed.load->getBlock(), [](Operation &op) {
      return isAnyDot(&op) && !llvm::all_of(op.getUsers(), [](Operation *user) {
               return ttg::is(user, "scf.yield", "ttng.warp_group_dot");
             });
    });
  });
}

bool onlyWaitsForCopies(const Schedule &schedule) {
  return schedule.copiesAsStockDoes() && !worksBetweenDots(schedule);
}

static bool hasSeveralDots(const Schedule &schedule) {
  return llvm::any_of(schedule.feeds, [](const Feed &feed) {
    return llvm::count_if(*feed.load->getBlock(),
                          [](Operation &op) { return isAnyDot(&op); }) > 1;
  });
}

/// The shared memory for everything but the ring buffers.
static int64_t estimateOtherBytes(const Schedule &schedule) {
  int64_t staging = 0, scratch = 0;
  DenseMap<Block *, int64_t> allocated;
  schedule.kernel->walk([&](Operation *op) {
    if (ttg::MemDescType type = getStagingType(op))
      staging += countBytes(type);
    else if (ttg::is(op, "tt.descriptor_store"))
      scratch = std::max(scratch, countBytes(op->getOperand(1).getType()));
    if (ttg::is(op, "ttg.local_alloc") &&
        llvm::none_of(schedule.feeds, [&](const Feed &feed) {
          return llvm::is_contained(feed.load->getUsers(), op);
        }))
      allocated[op->getBlock()] += countBytes(op->getResultTypes()[0]);
    if (ttg::is(op, "ttg.convert_layout") &&
        llvm::any_of(op->getUsers(), [](Operation *user) {
          return ttg::is(user, "tt.store", "tt.atomic_rmw");
        }))
      scratch = std::max(scratch, std::min(countBytes(op->getResultTypes()[0]),
                                           kMostScratchBytes));
  });
  for (auto [block, bytes] : allocated) {
    for (Block *outer = block; (outer = outer->getParentOp()->getBlock());)
      bytes += allocated.lookup(outer);
    scratch = std::max(scratch, bytes);
  }
  return staging + scratch;
}

std::optional<Resources> divideResources(const Schedule &schedule,
                                         ResourceLimits limits) {
  int64_t stageBytes = 0, groups = schedule.consumerWarps / ptx::kGroupWarps;
  for (const Ring &ring : schedule.rings)
    stageBytes += countBytes(ring.slot);
  int64_t otherBytes = estimateOtherBytes(schedule) + limits.reservedBytes;
  int64_t consumerNeed = estimateConsumerRegisters(schedule);
  int64_t leanNeed = estimateProducerRegisters(schedule, false),
          fullNeed = estimateProducerRegisters(schedule, true);
  // In a loop with several dots, more thread blocks hide more latency than more
  // stages do, unless the dots only wait for copies by the producer's threads.
  int64_t leastStages =
      hasSeveralDots(schedule) && !onlyWaitsForCopies(schedule) ? 2 : 3;
  auto roundDown = [](int64_t count) {
    return int64_t(llvm::alignDown(count, kRegisterStep));
  };
  // Thread blocks that share a multiprocessor hide the latency of each other's
  // prologue and epilogue.
  for (int64_t blocks = limits.blocks; blocks >= 1; --blocks) {
    int64_t room = (kSharedBytes + kBlockOverheadBytes) / blocks -
                   kBlockOverheadBytes - otherBytes;
    // With Triton's own pipeliner, two thread blocks would have had
    // `givenStages` each.
    int64_t wanted = limits.givenStages
                         ? limits.givenStages * (blocks == 1 ? 2 : 1)
                         : kMostStages;
    int64_t stages = std::min({room / stageBytes, wanted, kMostStages});
    int64_t threads = (groups + 1) * ptx::kGroupWarps * ptx::kWarpSize;
    int64_t launch =
        std::min(roundDown(kRegisterFile / threads / blocks), kMostRegisters);
    int64_t spare = launch * (groups + 1) - consumerNeed * groups;
    if (stages < 2 || launch < findLeastLaunchRegisters(schedule) ||
        (blocks > 1 &&
         (spare < leanNeed || stages < std::min(leastStages, wanted))))
      continue;
    // What the consumers cannot use goes to the producer.
    int64_t least = std::max(launch * (groups + 1) - kMostRegisters * groups,
                             kLeastRegisters);
    // With no other thread block to make room for, the consumers get spare
    // registers.
    if (blocks == 1)
      spare -= kMarginRegisters * groups;
    bool keeps = limits.mayKeepAddresses && blocks == 1 &&
                 fullNeed > leanNeed && fullNeed <= spare;
    int64_t own = std::min({keeps ? fullNeed : leanNeed,
                            roundDown(std::max(spare, least)), kMostRegisters});
    int64_t stockBytes =
        (limits.givenStages ? limits.givenStages : kUsualStages) * stageBytes;
    bool displaces = (blocks + 1) * stockBytes <= kSharedBytes;
    return Resources{blocks,
                     stages,
                     launch,
                     std::max(own, least),
                     room - stages * stageBytes,
                     keeps,
                     displaces};
  }
  return std::nullopt;
}

} // namespace flagtree::nvidia
