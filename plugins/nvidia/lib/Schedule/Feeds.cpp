// Chooses the loads that the producer performs, and how it copies each.

#include "Schedule/Marks.h"
#include "Schedule/Schedule.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

static constexpr int64_t kMostBoxRows = 256;
static constexpr int64_t kLeastSwizzle = 32, kMostSwizzle = 128,
                         kSwizzleRows = 8;
/// A smaller tile costs the consumers little to load themselves.
static constexpr int64_t kLeastOperandBytes = 2048;

static bool isLarge(Operation *load) {
  auto tile = dyn_cast<RankedTensorType>(load->getResultTypes()[0]);
  return tile && tile.getElementType().isIntOrFloat() &&
         tile.getNumElements() * getElementBytes(tile) >= kLeastOperandBytes;
}

static bool decline(Operation *op, const Twine &why, const Twine &advice = "") {
  remarkDeclined(op->getLoc(), "schedule", why, advice);
  return false;
}

/// Whether `view` is only read, within its own iteration of the loop.
static bool isOnlyRead(Value view) {
  return llvm::all_of(view.getUsers(), [](Operation *user) {
    return ttg::is(user, "ttng.warp_group_dot", "ttg.local_load") ||
           (ttg::is(user, "ttg.memdesc_trans") &&
            isOnlyRead(user->getResult(0)));
  });
}

bool canReadInPlace(Operation *allocation, ttg::MemDescType view) {
  if (!ttg::is(allocation, "ttg.local_alloc"))
    return false;
  Value own = allocation->getResult(0);
  ttg::LayoutAttr a = ttg::getLayout(own.getType()), b = ttg::getLayout(view);
  if (ttg::getSwizzleBytes(a) &&
      ttg::getSwizzleBytes(a) == ttg::getSwizzleBytes(b) &&
      ttg::isTransposed(a) == ttg::isTransposed(b))
    return isOnlyRead(own);
  return llvm::all_of(own.getUsers(), [](Operation *user) {
    return ttg::is(user, "ttg.local_load");
  });
}

/// The layout in which wgmma reads `load`, or null.
static ttg::LayoutAttr findOperandLayout(Operation *load) {
  for (Operation *user : load->getUsers())
    if (ttg::is(user, "ttg.local_alloc"))
      if (auto layout = ttg::getLayout(user->getResultTypes()[0]);
          ttg::getSwizzleBytes(layout))
        return layout;
  return {};
}

static std::optional<Ring> describeDescriptorLoad(Operation *load) {
  auto tile = cast<RankedTensorType>(load->getResultTypes()[0]);
  Value descriptor = load->getOperand(0);
  auto block = cast<ttg::DescriptorType>(descriptor.getType()).getBlock();
  int64_t swizzle = ttg::getSwizzleBytes(ttg::getLayout(block));
  if (!isa<BlockArgument>(descriptor) ||
      !ttg::is(descriptor.getParentBlock()->getParentOp(), "tt.func") ||
      !swizzle || tile.getRank() != 2 ||
      block.getShape().take_back(2) != tile.getShape() ||
      tile.getDimSize(0) > kMostBoxRows || tile.getDimSize(0) < kSwizzleRows)
    return std::nullopt;
  Type element = tile.getElementType();
  return Ring{
      ttg::getSharedType(tile.getShape(), element,
                         ttg::getSwizzledLayout(element, swizzle, false)),
      Copy::TensorMap};
}

static bool isZero(Value padding) {
  return matchPattern(padding, m_PosZeroFloat()) ||
         matchPattern(padding, m_Zero());
}

static std::optional<Ring> describePointerLoad(Feed &feed, int64_t warps) {
  Operation *load = feed.load;
  auto mark = load->getAttrOfType<DenseI64ArrayAttr>(kVectorAttr);
  auto tile = cast<RankedTensorType>(load->getResultTypes()[0]);
  if (!mark || tile.getRank() > 2)
    return std::nullopt;
  int64_t dim = mark[0], bytes = getElementBytes(tile);
  int64_t share = tile.getNumElements() / (warps * ptx::kWarpSize);
  int64_t vector = std::min(
      mark[1], std::max({share, ptx::kLeastAsyncBytes / bytes, int64_t(1)}));
  feed.layout = ttg::getBlockedLayout(load->getContext(), tile.getShape(), dim,
                                      vector, warps);
  ttg::LayoutAttr wanted = findOperandLayout(load);
  feed.isTransposed =
      wanted ? ttg::isTransposed(wanted) : dim != tile.getRank() - 1;
  bool isAsync = vector * bytes >= ptx::kLeastAsyncBytes &&
                 feed.isTransposed == (dim != tile.getRank() - 1) &&
                 (load->getNumOperands() < 3 || isZero(load->getOperand(2)));

  SmallVector<int64_t> shape(tile.getShape());
  if (feed.isTransposed)
    std::swap(shape[0], shape[1]);
  int64_t swizzle = wanted ? ttg::getSwizzleBytes(wanted)
                           : std::min(shape.back() * bytes, kMostSwizzle);
  bool isSwizzled = shape.size() == 2 && swizzle >= kLeastSwizzle &&
                    shape[0] >= kSwizzleRows && bytes <= 4;
  if (!isSwizzled && feed.isTransposed)
    return std::nullopt;
  Type element = tile.getElementType();
  ttg::LayoutAttr layout =
      isSwizzled ? ttg::getSwizzledLayout(element, swizzle, false)
                 : ttg::getPlainLayout(load->getContext(), shape.size());
  return Ring{ttg::getSharedType(shape, element, layout),
              isAsync ? Copy::Async : Copy::ThroughRegisters};
}

bool addToSlice(Slice &slice, const Feed &feed) {
  return slice.addControl(feed.load) &&
         (!feed.counter || slice.add(feed.counter)) &&
         llvm::all_of(feed.load->getOperands(), [&](Value operand) {
           return slice.add(operand, isTile(operand) ? feed.layout : nullptr);
         });
}

/// The first ring buffer of the same kind as `ring` that the loop of `feed`
/// does not use yet.
static size_t findRing(Schedule &schedule, const Feed &feed, const Ring &ring) {
  for (auto [index, other] : llvm::enumerate(schedule.rings))
    if (other.slot == ring.slot && other.copy == ring.copy &&
        llvm::none_of(schedule.feeds, [&, at = index](const Feed &earlier) {
          return earlier.ring == at && earlier.getLoop() == feed.getLoop();
        }))
      return index;
  schedule.rings.push_back(ring);
  return schedule.rings.size() - 1;
}

static bool addFeeds(Schedule &schedule, scf::ForOp loop) {
  Slice addresses(schedule.producerWarps);
  // In reverse, because the load of an index precedes the loads that use it.
  SmallVector<std::pair<Feed, Ring>> found;
  for (Operation &op : llvm::reverse(*loop.getBody())) {
    if (!ttg::is(&op, "tt.load", "tt.descriptor_load") ||
        !isTile(op.getResult(0)) || addresses.contains(&op))
      continue;
    if (!getElementTypeOrSelf(op.getResult(0)).isIntOrFloat() || op.use_empty())
      continue;
    bool isOperand = isLarge(&op);
    Feed feed{&op};
    std::optional<Ring> ring =
        ttg::is(&op, "tt.load")
            ? describePointerLoad(feed, schedule.producerWarps)
            : describeDescriptorLoad(&op);
    Slice extended = addresses;
    bool isRepeatable = ring && addToSlice(extended, feed);
    if (isRepeatable && (isOperand || ring->copy == Copy::Async)) {
      addresses = extended;
      found.push_back({feed, *ring});
    } else if (isOperand) {
      return decline(&op,
                     ring ? "a producer warp cannot compute this load's "
                            "address, or the bounds of its loop"
                          : "a producer warp cannot copy this kind of tile");
    }
  }
  for (auto &[feed, ring] : llvm::reverse(found)) {
    feed.ring = findRing(schedule, feed, ring);
    schedule.feeds.push_back(feed);
  }
  return true;
}

/// Whether `op` synchronises or communicates with other threads or programs.
static bool synchronizes(Operation *op) {
  // A barrier in inline PTX would count the producer's threads too.
  if (auto text = op->getAttrOfType<StringAttr>("asm_string"))
    return text.strref().contains("bar") || text.strref().contains("%ntid");
  StringRef name = op->getName().getStringRef();
  return name.ends_with("barrier") || ttg::is(op, "tt.call") ||
         (name.starts_with("tt.atomic") &&
          (!ttg::is(op, "tt.atomic_rmw") || !op->use_empty())) ||
         (ttg::is(op, "tt.load") && mayWriteGlobal(op));
}

bool findFeeds(Schedule &schedule) {
  // Without TMA, each producer thread arrives at the mbarrier separately, which
  // takes bandwidth of shared memory from the dots.
  if (holdsAny(schedule.kernel, [](Operation *op) {
        return ttg::is(op, "tt.load") && isLarge(op) &&
               isa<scf::ForOp>(op->getParentOp()) &&
               llvm::any_of(*op->getBlock(),
                            [](Operation &other) { return isAnyDot(&other); });
      }))
    schedule.producerWarps = ptx::kGroupWarps;
  WalkResult result = schedule.kernel->walk([&](Operation *op) {
    if (synchronizes(op)) {
      decline(op, "a producer warp would run ahead of this synchronisation");
      return WalkResult::interrupt();
    }
    auto loop = dyn_cast<scf::ForOp>(op);
    bool isInnermost = loop && !holdsAny(op, [&](Operation *inner) {
                         return inner != op && isa<scf::ForOp>(inner) &&
                                holdsAny(inner, isAnyDot);
                       });
    if (!isInnermost || !holdsAny(loop, isAnyDot))
      return WalkResult::advance();
    return addFeeds(schedule, loop) ? WalkResult::advance()
                                    : WalkResult::interrupt();
  });
  return !result.wasInterrupted() && !schedule.feeds.empty();
}

} // namespace flagtree::nvidia
