#include "Analysis/Alignment.h"
#include "Passes/Passes.h"
#include "Passes/Versioning.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_STREAMLOADS
#include "Passes.h.inc"

static constexpr int64_t kRegisterFile = 64 << 10;
/// Unrolling a longer body would cost more compile time than it gains.
static constexpr int64_t kMostCopiedOperations = 600;
/// The greatest prefetch distance, in iterations.
static constexpr int64_t kMostAhead = 64;
/// With more threads in the grid, the memory is busy without prefetches, and
/// they only slow it down.
static constexpr int64_t kMostThreadsToPrefetch = 64 << 10;
/// Larger thread blocks exceed that limit as soon as every multiprocessor has
/// one.
static constexpr int64_t kWidestBlockToPrefetch = 256;
/// A shorter prefetch is not worth its instructions.
static constexpr int64_t kLeastPrefetchBytes = 1024;

namespace {
/// A load or store of the loop. The scalars are computed just before it.
struct Access {
  Operation *op;
  /// The addresses of its first and last byte, where `guard` holds. Or null.
  Value first = {}, last = {}, guard = {};
  /// Whether the mask is all true. Set only if the access is faster unmasked.
  Value isFull = {};
};

class Stream {
public:
  Stream(scf::ForOp loop, const Alignment &alignment, int64_t threads);

  bool hasLoads() const { return !loads.empty(); }
  int64_t countRegisters() const { return registers; }
  bool takeInBatches(int64_t count, int64_t prefetchBytes);
  bool prefetch(int64_t distanceBytes);

private:
  bool isKnownAhead(Value value, int depth = 64);
  Access describe(Operation *op);
  Value getAdvance(Value carried);
  IRMapping lookAhead(ValueRange now, Expr iterations);
  Expr reaches(Expr index, Expr iterations);
  Value checkBatch(ValueRange now, int64_t count);
  void emitBatch(ValueRange now, int64_t count);
  Value copyAhead(Value value, IRMapping &copies);
  bool emitPrefetch(ValueRange now, int64_t count, int64_t distanceBytes);

  scf::ForOp loop;
  const Alignment &alignment;
  int64_t threads, registers = 0;
  Builder b;
  SmallVector<Access> loads, stores;
  bool hasOtherWrites = false;
  DenseSet<Value> knownAhead;
};
} // namespace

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

/// What each iteration adds to the loop-carried scalar `carried`, if that is
/// loop-invariant.
Value Stream::getAdvance(Value carried) {
  if (carried == loop.getInductionVar())
    return loop.getStep();
  Operation *next = loop.getTiedLoopYieldedValue(cast<BlockArgument>(carried))
                        ->get()
                        .getDefiningOp();
  if (isTile(carried) || !isa_and_present<arith::AddIOp, tt::AddPtrOp>(next) ||
      next->getOperand(0) != carried)
    return {};
  Value advance = next->getOperand(1);
  return loop.isDefinedOutsideOfLoop(advance) ? advance : Value();
}

/// Whether `value` can be computed for a later iteration.
bool Stream::isKnownAhead(Value value, int depth) {
  if (loop.isDefinedOutsideOfLoop(value) || knownAhead.contains(value))
    return true;
  Operation *op = value.getDefiningOp();
  bool isKnown = !op ? bool(getAdvance(value))
                     : depth > 0 && isPure(op) && op->getNumRegions() == 0 &&
                           llvm::all_of(op->getOperands(), [&](Value operand) {
                             return isKnownAhead(operand, depth - 1);
                           });
  if (isKnown)
    knownAhead.insert(value);
  return isKnown;
}

Access Stream::describe(Operation *op) {
  b.setInsertionPoint(op);
  AccessAnalysis analysis(b);
  Access access{op};
  Value pointers = op->getOperand(0), mask = getMask(op);
  int64_t bytes = tt::getPointeeBytes(pointers.getType());
  if (auto block = analysis.getPointers(pointers);
      block && isKnownAhead(pointers)) {
    auto [least, greatest] = getExtremes(block->offsets, getShape(pointers));
    Expr base(b, tt::PtrToIntOp::create(b, b.getI64Type(), block->base));
    access.first = base + least * bytes;
    access.last = base + greatest * bytes + (bytes - 1);
    access.guard = block->offsets.guard;
  }
  if (!mask || !isTile(pointers) || !isKnownAhead(mask))
    return access;
  AccessWidth width = alignment.getWidth(op, threads);
  if (width.masked < std::max<int64_t>(width.unmasked, 2))
    if (auto isFull = analysis.getFull(mask); isFull && !isFull->isZero())
      access.isFull = *isFull;
  return access;
}

Stream::Stream(scf::ForOp loop, const Alignment &alignment, int64_t threads)
    : loop(loop), alignment(alignment), threads(threads),
      b(loop.getLoc(), loop) {
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(*loop.getBody()))) {
    auto load = dyn_cast<tt::LoadOp>(op);
    if (isa<tt::StoreOp>(op)) {
      stores.push_back(describe(op));
    } else if (holdsAny(op, mayWrite)) {
      hasOtherWrites = true;
    } else if (load && isTile(load) &&
               llvm::all_of(op->getOperands(),
                            [&](Value each) { return isKnownAhead(each); })) {
      loads.push_back(describe(op));
      // Each load takes at least one register, however narrow.
      int64_t width = alignment.getWidth(op, threads).unmasked,
              bytes = tt::getPointeeBytes(load.getPtr().getType());
      registers += llvm::divideCeil(ShapedType::getNumElements(getShape(load)),
                                    threads * width) *
                   llvm::divideCeil(width * bytes, 4);
    }
  }
}

/// The induction variable and the loop-carried scalars, `iterations` iterations
/// after they have the values `now`.
IRMapping Stream::lookAhead(ValueRange now, Expr iterations) {
  IRMapping ahead;
  for (auto [argument, value] :
       llvm::zip_equal(loop.getBody()->getArguments(), now))
    if (Value advance = getAdvance(argument)) {
      Expr each(b, advance);
      ahead.map(
          argument,
          isa<tt::PointerType>(value.getType())
              ? Value(tt::AddPtrOp::create(b, value,
                                           each.to(b.getI64Type()) *
                                               iterations.to(b.getI64Type())))
              : Value(each * iterations.to(each.getType()) + value));
    }
  return ahead;
}

/// Whether the loop runs `iterations` more iterations after the one at `index`.
Expr Stream::reaches(Expr index, Expr iterations) {
  Expr left = index.like(loop.getUpperBound()) - index,
       step = index.like(loop.getStep());
  int64_t most = llvm::maxIntN(getElementBits(index.getType())) / kMostAhead;
  return (index < loop.getUpperBound()) & (step > 0) & (step < most) &
         (step * iterations.to(step.getType())).unsignedLess(left);
}

Value Stream::copyAhead(Value value, IRMapping &copies) {
  if (!loop.isDefinedOutsideOfLoop(value) && !copies.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      copyAhead(operand, copies);
    b.clone(*value.getDefiningOp(), copies);
  }
  return copies.lookupOrDefault(value);
}

/// The condition under which the next `count` iterations may issue their loads
/// first. Null if a load would move above a store whose addresses cannot be
/// compared with its own.
Value Stream::checkBatch(ValueRange now, int64_t count) {
  auto isUndescribed = [](const Access &access) { return !access.first; };
  if (!stores.empty() && (llvm::any_of(stores, isUndescribed) ||
                          llvm::any_of(loads, isUndescribed)))
    return {};
  Expr holds = reaches({b, now[0]}, i32(b, count - 1));
  // For each store, the range of addresses that it has written so far.
  SmallVector<std::optional<std::pair<Expr, Expr>>> written(stores.size());
  for (int64_t iteration = 0; iteration < count; ++iteration) {
    IRMapping ahead = lookAhead(now, i32(b, iteration));
    auto get = [&](Value scalar) { return Expr(b, copyAhead(scalar, ahead)); };
    SmallVector<const Access *> accesses(
        llvm::make_pointer_range(llvm::concat<const Access>(loads, stores)));
    llvm::sort(accesses, [](const Access *x, const Access *y) {
      return x->op->isBeforeInBlock(y->op);
    });
    for (const Access *access : accesses) {
      if (access->isFull)
        holds = holds & get(access->isFull);
      if (stores.empty())
        continue;
      holds = holds & get(access->guard);
      Expr first = get(access->first), last = get(access->last);
      if (isa<tt::StoreOp>(access->op)) {
        auto &hull = written[access - stores.data()];
        hull = hull ? std::pair(hull->first.min(first), hull->second.max(last))
                    : std::pair(first, last);
        continue;
      }
      for (const auto &hull : written)
        if (hull)
          holds = holds & ((last < hull->first) | (first > hull->second));
    }
  }
  // Triton's analysis fails on a loop that it knows never to be entered.
  return makeOpaque(holds);
}

void Stream::emitBatch(ValueRange now, int64_t count) {
  SmallVector<Values> loaded(count);
  for (int64_t iteration = 0; iteration < count; ++iteration) {
    IRMapping ahead = lookAhead(now, i32(b, iteration));
    for (const Access &load : loads) {
      Value tile = copyAhead(load.op->getResult(0), ahead);
      if (load.isFull)
        dropMask(tile.getDefiningOp());
      loaded[iteration].push_back(tile);
    }
  }
  Values carried(now);
  for (const Values &tiles : loaded) {
    IRMapping copies;
    copies.map(loop.getBody()->getArguments(), carried);
    for (auto [load, tile] : llvm::zip_equal(loads, tiles))
      copies.map(load.op->getResult(0), tile);
    for (Operation &op : loop.getBody()->without_terminator())
      if (op.getNumResults() == 0 || !copies.contains(op.getResult(0)))
        b.clone(op, copies);
    for (const Access &store : stores)
      if (store.isFull)
        dropMask(copies.lookup(store.op));
    carried = {Expr(b, carried[0]) + loop.getStep()};
    for (Value next : loop.getYieldedValues())
      carried.push_back(copies.lookupOrDefault(next));
  }
  scf::YieldOp::create(b, carried);
}

bool Stream::takeInBatches(int64_t count, int64_t prefetchBytes) {
  if (hasOtherWrites)
    return false;
  scf::WhileOp head = createHead(loop);
  b.setInsertionPoint(head.getConditionOp());
  Value holds = checkBatch(head.getBeforeArguments(), count);
  if (!holds) {
    eraseHead(head, loop);
    return false;
  }
  head.getConditionOp().getConditionMutable().assign(holds);
  b.setInsertionPointToStart(head.getAfterBody());
  if (prefetchBytes)
    emitPrefetch(head.getAfterArguments(), count, prefetchBytes);
  emitBatch(head.getAfterArguments(), count);
  for (const Access &load : loads)
    remarkDone(load.op->getLoc(), "streams",
               "the loads of " + Twine(count) + " iterations start together");
  return true;
}

/// Prefetches into L2 the tiles of `count` iterations, `distanceBytes` ahead.
bool Stream::emitPrefetch(ValueRange now, int64_t count,
                          int64_t distanceBytes) {
  bool isAny = false;
  for (const Access &load : loads) {
    Value pointers = load.op->getOperand(0), mask = getMask(load.op);
    ArrayRef<int64_t> shape = getShape(pointers);
    int64_t unit = tt::getPointeeBytes(pointers.getType()),
            elements = ShapedType::getNumElements(shape);
    if (!load.first || shape.back() != elements ||
        elements * unit < kLeastPrefetchBytes ||
        loop.isDefinedOutsideOfLoop(pointers) ||
        alignment.get(pointers).back().counting == 1)
      continue;
    Builder inPlace(load.op->getLoc(), load.op);
    AccessAnalysis analysis(inPlace);
    std::optional<Box> box =
        mask ? analysis.getBox(mask) : analysis.getWholeBox(shape);
    if (!box)
      continue;
    // Only what the loop will read, so that the addresses are valid.
    Expr start(inPlace, load.first);
    Expr from = (start + box->lower.back() * unit + (kWidest - 1)) & -kWidest,
         size = ((start + box->upper.back() * unit) & -kWidest) - from;
    Expr isValid =
        box->guard & load.guard & (size > 0) &
        (start + (elements * unit - 1) == load.last) &
        (analysis.getPointers(pointers)->offsets.strides.back() == 1);
    for (size_t dim = 0; dim + 1 < shape.size(); ++dim)
      isValid = isValid & (box->lower[dim] < box->upper[dim]);

    int64_t distance = std::clamp(distanceBytes / (elements * unit), count,
                                  kMostAhead - count);
    Expr thread(b, createAssembly(b, "mov.u32 $0, %tid.x;", "=r", true));
    Expr programs = i64(b, 1);
    for (tt::Axis axis : {tt::Axis::X, tt::Axis::Y, tt::Axis::Z})
      programs = programs *
                 Expr(b, tt::NumProgramsOp::create(b, axis)).to(b.getI64Type());
    createIf(b,
             (thread < count) & (programs <= kMostThreadsToPrefetch / threads),
             [&] {
               IRMapping ahead = lookAhead(now, thread + distance);
               createAssembly(
                   b, "@$3 cp.async.bulk.prefetch.L2.global [$1], $2; // $0",
                   "=r,l,r,b",
                   /*isPure=*/false,
                   {copyAhead(from, ahead),
                    Expr(b, copyAhead(size, ahead)).to(b.getI32Type()),
                    reaches({b, now[0]}, thread + distance) &
                        copyAhead(isValid, ahead)});
             });
    remarkDone(load.op->getLoc(), "streams",
               "later tiles are prefetched into the L2 cache");
    isAny = true;
  }
  return isAny;
}

bool Stream::prefetch(int64_t distanceBytes) {
  b.setInsertionPointToStart(loop.getBody());
  return emitPrefetch(loop.getBody()->getArguments(), 1, distanceBytes);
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

  bool rewrite(scf::ForOp loop, const Alignment &alignment) {
    int64_t size = 0;
    loop.walk([&](Operation *) { ++size; });
    Stream stream(loop, alignment, threads);
    if (!stream.hasLoads())
      return false;
    // At most a quarter of the registers that a thread can have.
    int64_t budget = std::min<int64_t>(registers, kRegisterFile / threads / 4);
    int64_t count = llvm::bit_floor(uint64_t(
        std::min({budget / stream.countRegisters(),
                  kMostCopiedOperations / size, int64_t(mostIterations)})));
    int64_t distance =
        threads <= kWidestBlockToPrefetch ? int64_t(prefetchBytes) : 0;
    return (count > 1 && stream.takeInBatches(count, distance)) ||
           (distance && stream.prefetch(distance));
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
    bool isChanged = false;
    rewriteEach<scf::ForOp>(copy, [&](Builder &, scf::ForOp loop) {
      isChanged |= isCandidate(loop) && rewrite(loop, alignment);
    });
    eraseDeadCode(copy);
    if (isChanged)
      recordRewrite(copy, "streams");
    (isChanged ? kernel : copy).erase();
  }
};
} // namespace
} // namespace flagtree::nvidia
