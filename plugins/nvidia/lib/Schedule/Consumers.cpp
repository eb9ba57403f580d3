// The consumers, which are the kernel's original warps. They wait as late as
// they can for each tile and for each asynchronous dot. Nothing makes one warp
// group wait for another, so the elementwise work of one overlaps the dots of
// the other.

#include "Schedule/Schedule.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include <deque>

using namespace mlir;

namespace flagtree::nvidia {

static constexpr unsigned kAccumulator = 2;
static constexpr int64_t kLeastStagesToCarry = 4;

static bool isDot(Operation *op) { return ttg::is(op, "ttng.warp_group_dot"); }

/// Waits until at most `pending` dots are still running. Later users of
/// `values` then depend on the wait.
static Operation *createWait(Builder &b, ValueRange values, int64_t pending) {
  Operation *wait =
      ttg::create(b, "ttng.warp_group_dot_wait", values.getTypes(), values,
                  {{"pendings", b.getI32IntegerAttr(pending)},
                   {"warpGroupLocal", b.getUnitAttr()}});
  for (auto [value, result] :
       llvm::zip_equal(Values(values), wait->getResults()))
    value.replaceUsesWithIf(result, [&](OpOperand &use) {
      Operation *user =
          wait->getBlock()->findAncestorOpInBlock(*use.getOwner());
      return user && wait->isBeforeInBlock(user);
    });
  return wait;
}

Expr hasIterations(Builder &b, scf::ForOp loop) {
  Expr lower(b, loop.getLowerBound());
  return loop.getUnsignedCmp() ? lower.unsignedLess(loop.getUpperBound())
                               : lower < loop.getUpperBound();
}

namespace {
/// The operations that read one feed's slot in an iteration.
struct Reading {
  const Feed *feed;
  /// Operations directly in the loop's body. The actual readers may be nested
  /// in them.
  SetVector<Operation *> readers = {};
};

/// A dot that has started, and has not been waited for.
struct Running {
  Operation *dot;
  /// Its result, or null if another dot has taken that as its accumulator.
  Value result;
  bool isFromLastIteration;
};

/// A point in the loop's body, in some iteration or in the one after it.
struct Moment {
  Operation *after;
  bool isNextIteration;

  bool operator<(const Moment &other) const {
    return isNextIteration != other.isNextIteration
               ? other.isNextIteration
               : after->isBeforeInBlock(other.after);
  }
};

class LoopConsumer {
public:
  LoopConsumer(const Schedule &schedule, scf::ForOp loop)
      : schedule(schedule), loop(loop), b(loop.getLoc(), loop) {}
  void run();

private:
  void publishOperands();
  void readFromRing(const Feed &feed);
  void addReaders(Reading &reading, Value view);
  bool readsOnlyStableMemory(Operation *dot) const;
  SmallVector<Running> findCarried() const;
  void waitForDots(ArrayRef<Running> carried);
  void waitForOperands(Operation *op, ArrayRef<Running> exempt);
  void retire(size_t count);
  Moment findEnd(const Reading &reading) const;
  void releasePrevious(const Feed &feed, Value counter, Value condition);
  bool leavesStageForTurns() const;
  void skipIfEmpty();
  void finishAfterLoop(ArrayRef<Running> carried);

  const Schedule &schedule;
  scf::ForOp loop;
  Builder b;
  SmallVector<Reading> readings;
  DenseSet<Value> ringViews;
  std::deque<Running> running;
  /// When each dot is known to have ended.
  DenseMap<Operation *, Moment> ends;
};
} // namespace

void LoopConsumer::addReaders(Reading &reading, Value view) {
  ringViews.insert(view);
  for (Operation *user : view.getUsers()) {
    if (!ttg::is(user, "ttg.memdesc_trans")) {
      reading.readers.insert(loop.getBody()->findAncestorOpInBlock(*user));
      continue;
    }
    Value turned = user->getResult(0);
    auto type = cast<ttg::MemDescType>(turned.getType());
    turned.setType(ttg::getSharedType(type.getTile().getShape(),
                                      type.getTile().getElementType(),
                                      ttg::getLayout(type)));
    addReaders(reading, turned);
  }
}

void LoopConsumer::readFromRing(const Feed &feed) {
  b.setLoc(feed.load->getLoc());
  b.setInsertionPoint(feed.load);
  Slot slot = schedule.getSlot(feed, {b, feed.counter});
  Value view = schedule.getView(feed, slot), tile = feed.load->getResult(0);
  for (OpOperand &use : llvm::make_early_inc_range(tile.getUses())) {
    Operation *user = use.getOwner();
    b.setInsertionPoint(user);
    auto read = [&](Type type) {
      return ttg::create(b, "ttg.local_load", type, view)->getResult(0);
    };
    if (canReadInPlace(user, cast<ttg::MemDescType>(view.getType())))
      replaceOp(user, view);
    else if (ttg::is(user, "ttg.convert_layout"))
      replaceOp(user, read(user->getResultTypes()[0]));
    else
      use.set(read(tile.getType()));
  }
  Reading reading{&feed};
  addReaders(reading, view);
  b.setInsertionPoint(*llvm::min_element(
      reading.readers, std::mem_fn(&Operation::isBeforeInBlock)));
  ptx::waitBarrier(b, slot.full, slot.parity);
  readings.push_back(reading);
}

/// Whether the operands of `dot` in shared memory stay valid while it runs.
/// Triton reuses any other buffer as soon as the dot has started.
bool LoopConsumer::readsOnlyStableMemory(Operation *dot) const {
  return llvm::all_of(dot->getOperands(), [&](Value operand) {
    return !isa<ttg::MemDescType>(operand.getType()) ||
           ringViews.contains(operand) ||
           !loop->isAncestor(operand.getParentBlock()->getParentOp());
  });
}

/// The last dots of the loop's body that may still be running in the next
/// iteration.
SmallVector<Running> LoopConsumer::findCarried() const {
  SmallVector<Running> carried;
  scf::ForOp own = loop;
  for (Operation &dot : llvm::reverse(*own.getBody())) {
    if (!isDot(&dot))
      continue;
    Value result = dot.getResult(0);
    if (!result.hasOneUse() || !readsOnlyStableMemory(&dot) ||
        getElementBits(result.getType()) != 32)
      break;
    OpOperand &use = *result.use_begin();
    if (use.getOwner() == own.getBody()->getTerminator())
      result = own.getRegionIterArg(use.getOperandNumber());
    else if (!carried.empty() && use.getOwner() == carried.front().dot &&
             use.getOperandNumber() == kAccumulator)
      result = {};
    else
      break;
    carried.insert(carried.begin(), {&dot, result, true});
  }
  return carried;
}

/// Inserts a wait for the oldest `count` of the running dots.
void LoopConsumer::retire(size_t count) {
  if (count == 0)
    return;
  // ptxas does not distinguish between the dots of the previous iteration.
  while (count < running.size() && running[count].isFromLastIteration)
    ++count;
  SmallVector<Running> ended(running.begin(), running.begin() + count);
  running.erase(running.begin(), running.begin() + count);
  Values results;
  for (const Running &each : ended)
    if (each.result)
      results.push_back(each.result);
  // A wait needs an operand.
  bool holdsNewest = results.empty();
  if (holdsNewest)
    results.push_back(running.back().result);
  Operation *wait = createWait(b, results, running.size());
  if (holdsNewest)
    running.back().result = wait->getResult(0);
  for (const Running &each : ended)
    ends[each.dot] = {wait, each.isFromLastIteration};
}

/// Whether `op` sets the registers from which `dot` takes its left operand.
static bool setsOperand(Operation *op, Operation *dot) {
  for (Value left = dot->getOperand(0); isTile(left) && left.getDefiningOp();
       left = left.getDefiningOp()->getOperand(0)) {
    if (op->isAncestor(left.getDefiningOp()))
      return true;
    if (!ttg::is(left.getDefiningOp(), "ttg.convert_layout"))
      break;
  }
  return false;
}

/// Waits for the dots whose results `op` needs, unless they are `exempt`.
void LoopConsumer::waitForOperands(Operation *op, ArrayRef<Running> exempt) {
  size_t count = 0;
  for (auto [index, each] : llvm::enumerate(running)) {
    if (each.isFromLastIteration && setsOperand(op, each.dot))
      count = index + 1;
    if (!each.result || llvm::none_of(each.result.getUsers(), [&](auto *user) {
          return op->isAncestor(user);
        }))
      continue;
    // Dots run in order, so one may take another's result as its accumulator.
    if (isDot(op) && each.result.hasOneUse() &&
        op->getOperand(kAccumulator) == each.result)
      each.result = {};
    else if (each.isFromLastIteration ||
             llvm::none_of(exempt, [dot = each.dot](const Running &other) {
               return other.dot == dot;
             }))
      count = index + 1;
  }
  b.setInsertionPoint(op);
  retire(count);
}

void LoopConsumer::waitForDots(ArrayRef<Running> carried) {
  running.assign(carried.begin(), carried.end());
  Block &body = *loop.getBody();
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body))) {
    b.setLoc(op->getLoc());
    bool isEnd = op == body.getTerminator();
    waitForOperands(op, isEnd ? carried : ArrayRef<Running>());
    if (isEnd)
      retire(running.size() - carried.size());
    if (!isDot(op))
      continue;
    // Results of under 32 bits are unpacked as soon as the dot has started, so
    // such a dot cannot be asynchronous.
    bool isWhole = getElementBits(op->getResultTypes()[0]) == 32;
    op->setAttr("isAsync", b.getBoolAttr(isWhole));
    running.push_back({op, op->getResult(0), false});
    b.setInsertionPointAfter(op);
    if (!isWhole || !readsOnlyStableMemory(op))
      retire(running.size());
    else if (!carried.empty() && op == carried.back().dot)
      retire(
          llvm::count_if(running, std::mem_fn(&Running::isFromLastIteration)));
  }
}

Moment LoopConsumer::findEnd(const Reading &reading) const {
  return *llvm::max_element(
      llvm::map_to_vector(reading.readers, [&](Operation *reader) {
        return ends.lookup_or(reader, Moment{reader, false});
      }));
}

void LoopConsumer::releasePrevious(const Feed &feed, Value counter,
                                   Value condition) {
  Expr now(b, counter);
  Expr previous = (now == 0).select(now.like(2 * schedule.stages - 1), now - 1);
  ptx::arriveAsWarp(b, schedule.getSlot(feed, previous).empty, condition);
}

/// Whether there are enough stages for `takeTurns`. A warp group waits before
/// its last dot until the other group has the next tile. If it still holds the
/// previous tile at that point, three stages are needed.
bool LoopConsumer::leavesStageForTurns() const {
  return schedule.stages > 2 ||
         llvm::all_of(readings, [&](const Reading &reading) {
           Moment end = findEnd(reading);
           return !end.isNextIteration ||
                  std::any_of(std::next(end.after->getIterator()),
                              end.after->getBlock()->end(),
                              [](Operation &op) { return isDot(&op); });
         });
}

/// Wraps the loop in an `scf.if`. ptxas serialises the dots if the wait after
/// the loop can be reached without entering the loop.
void LoopConsumer::skipIfEmpty() {
  b.setInsertionPoint(loop);
  auto branch =
      scf::IfOp::create(b, loop.getResultTypes(), hasIterations(b, loop),
                        /*withElseRegion=*/true);
  loop->replaceAllUsesWith(branch);
  loop->moveBefore(branch.thenBlock(), branch.thenBlock()->end());
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, loop.getInitArgs());
  b.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(b, loop.getResults());
}

void LoopConsumer::finishAfterLoop(ArrayRef<Running> carried) {
  skipIfEmpty();
  b.setInsertionPointAfter(loop);
  auto getFinal = [&](Value carried) {
    return loop.getTiedLoopResult(cast<BlockArgument>(carried));
  };
  Values results;
  for (const Running &each : carried)
    if (each.result)
      results.push_back(getFinal(each.result));
  createWait(b, results, 0);
  for (const Reading &reading : readings)
    if (findEnd(reading).isNextIteration)
      releasePrevious(*reading.feed, getFinal(reading.feed->counter),
                      boolean(b, true));
}

/// Triton inserts a barrier before the first read of shared memory that the
/// consumers have written. Inside the loop, that would keep the warp groups in
/// lockstep, so this puts one before the loop.
void LoopConsumer::publishOperands() {
  if (!holdsAny(loop, [&](Operation *op) {
        return llvm::any_of(op->getOperands(), [&](Value operand) {
          return isa<ttg::MemDescType>(operand.getType()) &&
                 loop.isDefinedOutsideOfLoop(operand);
        });
      }))
    return;
  b.setInsertionPoint(loop);
  ptx::fenceShared(b);
  if (schedule.hasOwnBarrierOp)
    ttg::create(b, "ttg.barrier", {}, {},
                {{"addrSpace", b.getI32IntegerAttr(1)}});
  else
    ttg::create(b, "gpu.barrier", {}, {});
}

void LoopConsumer::run() {
  publishOperands();
  for (const Feed &feed : schedule.feeds)
    if (feed.getLoop() == loop)
      readFromRing(feed);
  // A loop's only dot would hold two stages if it ran into the next iteration.
  // With few stages, it is better to wait for it and let another warp group use
  // the tensor cores meanwhile.
  bool isStarved =
      schedule.stages < kLeastStagesToCarry && schedule.residentGroups > 1 &&
      llvm::count_if(*loop.getBody(),
                     [](Operation &op) { return isDot(&op); }) == 1;
  SmallVector<Running> carried;
  if (schedule.carriesDots && !isStarved)
    carried = findCarried();
  waitForDots(carried);
  for (const Reading &reading : readings) {
    const Feed &feed = *reading.feed;
    Moment end = findEnd(reading);
    b.setInsertionPointAfter(end.after);
    if (end.isNextIteration)
      releasePrevious(feed, feed.counter,
                      Expr(b, loop.getInductionVar()) != loop.getLowerBound());
    else
      ptx::arriveAsWarp(b, schedule.getSlot(feed, {b, feed.counter}).empty,
                        boolean(b, true));
  }
  if (!carried.empty())
    finishAfterLoop(carried);
  if (leavesStageForTurns() && takeTurns(schedule, loop))
    remarkDone(loop.getLoc(), "schedule",
               "two warp groups take turns at the tensor cores");
}

void rewriteConsumers(const Schedule &schedule) {
  SetVector<Operation *> loops;
  for (const Feed &feed : schedule.feeds)
    loops.insert(feed.getLoop());
  for (Operation *loop : loops)
    LoopConsumer(schedule, cast<scf::ForOp>(loop)).run();
  for (const Feed &feed : schedule.feeds)
    feed.load->erase();
}

} // namespace flagtree::nvidia
