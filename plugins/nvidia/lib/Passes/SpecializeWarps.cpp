#include "Passes/Passes.h"
#include "Schedule/Marks.h"
#include "Schedule/Resources.h"
#include "flagtree/Support/Types.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_SPECIALIZEWARPS
#include "Passes.h.inc"

/// Inserts a constant zero to mark where the producer and the consumers split.
/// Only the `griddepcontrol.wait` for the previous kernel stays before it, as
/// every warp's accesses must follow that.
static Operation *markStart(Block &body) {
  auto b = Builder::atBlockBegin(body.front().getLoc(), &body);
  Operation *start = arith::ConstantOp::create(b, b.getI32IntegerAttr(0));
  for (Operation &op : body)
    if (op.hasAttr(kLaunchWaitAttr)) {
      op.moveBefore(start);
      break;
    }
  return start;
}

static Value allocate(Builder &b, ArrayRef<int64_t> shape, Type element,
                      ttg::LayoutAttr layout) {
  return ttg::create(b, "ttg.local_alloc",
                     ttg::getSharedType(shape, element, layout), {})
      ->getResult(0);
}

/// Returns the allocations.
static Values createRings(Builder &b, Schedule &schedule) {
  int64_t stages = schedule.stages;
  Values allocations{
      allocate(b, llvm::PowerOf2Ceil(schedule.rings.size() * stages * 2),
               b.getI64Type(), ttg::getPlainLayout(b.getContext(), 1))};
  Expr barriers = ptx::getAddress(b, allocations.front());
  for (auto [index, ring] : llvm::enumerate(schedule.rings)) {
    RankedTensorType tile = ring.slot.getTile();
    SmallVector<int64_t> shape{stages};
    llvm::append_range(shape, tile.getShape());
    ring.buffers =
        allocate(b, shape, tile.getElementType(), ttg::getLayout(tile));
    ring.barriers = barriers + index * stages * 2 * ptx::kBarrierBytes;
    allocations.push_back(ring.buffers);
  }
  createIf(b, ptx::getThread(b) == 0, [&] {
    for (const Ring &ring : schedule.rings)
      for (int64_t index = 0; index < 2 * stages; ++index)
        ptx::initBarrier(b, Expr(b, ring.barriers) + index * ptx::kBarrierBytes,
                         index >= stages ? schedule.consumerWarps
                         : ring.copy == Copy::TensorMap
                             ? 1
                             : schedule.producerWarps * ptx::kWarpSize);
    ptx::fenceShared(b);
  });
  return allocations;
}

/// Turns the values that `region` captures into block arguments, and returns
/// those values.
static Values isolate(Region &region) {
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(region, outside);
  Values captures;
  auto b = OpBuilder::atBlockBegin(&region.front());
  for (Value value : outside) {
    Value inside =
        matchPattern(value, m_Constant())
            ? b.clone(*value.getDefiningOp())->getResult(0)
            : Value(region.addArgument(value.getType(), value.getLoc()));
    if (isa<BlockArgument>(inside))
      captures.push_back(value);
    replaceAllUsesInRegionWith(value, inside, region);
  }
  return captures;
}

/// Whether a producer would only issue the copies that Triton's pipeliner
/// issues too, with no next output tile whose loads it could start early.
static bool isAsGoodWithout(const Schedule &schedule) {
  return !worksBetweenDots(schedule) &&
         llvm::all_of(schedule.feeds, [&](const Feed &feed) {
           return schedule.rings[feed.ring].copy == Copy::Async &&
                  !feed.getLoop()->getParentOfType<LoopLikeOpInterface>();
         });
}

/// Each tile that the producer's threads copy costs them a fixed time, which a
/// shallow dot alone does not hide.
static bool isTooShallow(const Schedule &schedule) {
  constexpr int64_t kLeastDepthBytes = 128;
  auto isDeep = [](Operation &op) {
    if (!isAnyDot(&op))
      return false;
    Type left = op.getOperand(0).getType();
    auto view = dyn_cast<ttg::MemDescType>(left);
    auto tile = view ? view.getTile() : cast<RankedTensorType>(left);
    return tile.getShape().back() * getElementBytes(tile) >= kLeastDepthBytes;
  };
  return onlyWaitsForCopies(schedule) &&
         llvm::none_of(schedule.feeds, [&](const Feed &feed) {
           return llvm::any_of(*feed.load->getBlock(), isDeep);
         });
}

static void explain(const Schedule &schedule, const Resources &resources) {
  for (const Feed &feed : schedule.feeds) {
    Copy copy = schedule.rings[feed.ring].copy;
    remarkDone(feed.load->getLoc(), "schedule",
               Twine("a producer loads the tile ahead, ") +
                   (copy == Copy::TensorMap ? "by TMA"
                    : copy == Copy::Async   ? "by cp.async"
                                            : "through its registers"));
    remarkDone(feed.getLoop().getLoc(), "schedule",
               llvm::formatv("{0} warps compute while a producer fills {1} "
                             "stages; {2} block(s) share a multiprocessor",
                             schedule.consumerWarps, resources.stages,
                             resources.blocks));
  }
}

namespace {
struct SpecializeWarps : impl::SpecializeWarpsBase<SpecializeWarps> {
  using Base::Base;

  /// An empty `ttg.warp_specialize` with one partition.
  Operation *createSpecialization(Builder &b, int32_t warps,
                                  int32_t registers) {
    OperationState state(b.getLoc(), "ttg.warp_specialize");
    state.addAttribute("partitionNumWarps", b.getDenseI32ArrayAttr(warps));
    state.addAttribute("requestedRegisters", b.getDenseI32ArrayAttr(registers));
    state.addRegion()->emplaceBlock();
    Block &holder = state.addRegion()->emplaceBlock();
    OperationState partitions(b.getLoc(), "ttg.warp_specialize.partitions");
    partitions.addRegion()->emplaceBlock();
    holder.push_back(Operation::create(partitions));
    return b.create(state);
  }

  void split(Schedule &schedule, const Resources &resources, Operation *start) {
    // Adding the counters has replaced the `scf` operations, so the slice and
    // the gates are computed again.
    Slice slice = *findSlice(schedule);
    Gates gates = *findGates(schedule, slice);
    Block &body = schedule.getBody();
    Builder b(schedule.kernel->getLoc(), start);
    Values allocations = createRings(b, schedule);
    SmallVector<std::pair<Operation *, Value>> stores;
    body.walk([&](Operation *op) {
      if (ttg::MemDescType type = getStagingType(op)) {
        allocations.push_back(allocate(b, type.getTile().getShape(),
                                       type.getTile().getElementType(),
                                       ttg::getLayout(type)));
        stores.push_back({op, allocations.back()});
      }
    });

    b.setInsertionPoint(body.getTerminator());
    Operation *both = createSpecialization(b, schedule.producerWarps,
                                           resources.producerRegisters);
    for (Value allocation : allocations)
      ttg::create(b, "ttg.local_dealloc", {}, allocation);
    Operation *partitions = &both->getRegion(1).front().front();
    Region &producer = partitions->getRegion(0);
    b.setInsertionPointToEnd(&producer.front());
    buildProducer(b, schedule, slice, gates);
    ttg::create(b, "ttg.warp_return", {}, {});

    for (Operation *gate : gates.before) {
      b.setInsertionPoint(gate);
      createGate(b, schedule);
    }
    for (Operation *gate : gates.after) {
      b.setInsertionPointAfter(gate);
      createGate(b, schedule);
    }
    Block &consumers = both->getRegion(0).front();
    consumers.getOperations().splice(consumers.end(), body.getOperations(),
                                     start->getIterator(), both->getIterator());
    rewriteConsumers(schedule);
    for (auto [store, staging] : stores)
      storeAsynchronously(schedule, store, staging);
    b.setInsertionPointToEnd(&consumers);
    if (!stores.empty())
      drainStores(b);
    ttg::create(b, "ttg.warp_yield", {}, {});
    (isNewSpelling ? partitions : both)->setOperands(isolate(producer));
  }

  static std::optional<Slice> findSlice(const Schedule &schedule) {
    Slice slice(schedule.producerWarps);
    if (llvm::all_of(schedule.feeds,
                     [&](const Feed &feed) { return addToSlice(slice, feed); }))
      return slice;
    return std::nullopt;
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto warps = module->getAttrOfType<IntegerAttr>("ttg.num-warps");
    Block &functions = *module.getBody();
    if (!warps || !llvm::hasSingleElement(functions) ||
        !functions.front().getRegion(0).hasOneBlock())
      return;
    Schedule schedule{&functions.front(), warps.getInt()};
    // This attribute's only purpose was to make Triton print the generic form.
    schedule.kernel->removeAttr("ttg.target");
    if (!findFeeds(schedule))
      return;
    if (isAsGoodWithout(schedule))
      return remarkDeclined(
          schedule.feeds.front().getLoop().getLoc(), "schedule",
          "Triton's own pipeline is as fast for a loop that only "
          "accumulates, and has no TMA");
    if (isTooShallow(schedule))
      return remarkDeclined(
          schedule.feeds.front().getLoop().getLoc(), "schedule",
          "an iteration is too short to pay for a producer's copies",
          "use blocks of at least 128 bytes along the dot's inner dimension");
    Operation *start = markStart(schedule.getBody());
    std::optional<Slice> slice = findSlice(schedule);
    if (!slice || !findGates(schedule, *slice))
      return;
    std::optional<Resources> resources = divideResources(
        schedule, {mostBlocks, givenStages, reservedBytes, keepsAddresses});
    if (!resources)
      return remarkDeclined(schedule.feeds.front().getLoop().getLoc(),
                            "schedule",
                            "two stages of the loop's tiles do not fit in "
                            "shared memory",
                            "use smaller blocks");
    schedule.stages = resources->stages;
    schedule.carriesDots = carriesDots;
    schedule.keepsAddresses = resources->keepsAddresses;
    schedule.residentGroups =
        resources->blocks * schedule.consumerWarps / ptx::kGroupWarps;
    if (schedule.residentGroups == 1 &&
        (worksBetweenDots(schedule) ||
         (resources->displacesBlock && schedule.copiesAsStockDoes())))
      return remarkDeclined(
          schedule.feeds.front().getLoop().getLoc(), "schedule",
          "only one warp group would fit in a multiprocessor, and leave "
          "the tensor cores idle while it does other work",
          "use 8 warps, or smaller blocks");
    schedule.hasOwnBarrierOp = isNewSpelling;
    OpBuilder b(module);
    addCounters(schedule, start->getResult(0));
    explain(schedule, *resources);
    recordRewrite(schedule.kernel, "schedule");
    recordFact(module, "blocks_per_core",
               b.getI64IntegerAttr(resources->blocks));
    recordFact(module, "keeps_addresses",
               b.getBoolAttr(resources->keepsAddresses));
    recordFact(module, "unused_bytes",
               b.getI64IntegerAttr(resources->unusedBytes));
    module->setAttr("ttg.maxnreg",
                    b.getI32IntegerAttr(resources->launchRegisters));
    split(schedule, *resources, start);
  }
};
} // namespace
} // namespace flagtree::nvidia
