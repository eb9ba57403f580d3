#include "Passes/Stream.h"
#include "Analysis/Rows.h"
#include "Passes/Passes.h"
#include "Passes/Versioning.h"
#include "Schedule/Ptx.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

/// Keeps the count of checked iterations far from overflowing.
static constexpr int64_t kMostTrips = 1 << 30;
/// The greatest prefetch distance, in iterations.
static constexpr int64_t kMostAhead = 64;
/// With more threads in the grid, the memory is busy without prefetches, and
/// they only slow it down.
static constexpr int64_t kMostThreadsToPrefetch = 64 << 10;
/// A shorter prefetch is not worth its instructions.
static constexpr int64_t kLeastPrefetchBytes = 1024;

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

Stream::Access Stream::describe(Operation *op) {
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
    } else if (load && llvm::all_of(op->getOperands(), [&](Value each) {
                 return isKnownAhead(each);
               })) {
      loads.push_back(describe(op));
      if (!isTile(load))
        continue;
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

Value Stream::copyAhead(Value value, IRMapping &copies) {
  if (!loop.isDefinedOutsideOfLoop(value) && !copies.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      copyAhead(operand, copies);
    b.clone(*value.getDefiningOp(), copies);
  }
  return copies.lookupOrDefault(value);
}

bool Stream::canCompare(const Accesses &accesses) const {
  return !hasOtherWrites &&
         (!hasStores() || llvm::all_of(accesses, [](const Access &access) {
           return bool(access.first);
         }));
}

/// Whether, in `count` iterations from the one numbered `first`, no load reads
/// what a store before it writes. `accesses` gives their order in an iteration.
Expr Stream::checkOverlap(const Accesses &accesses, Expr first, int64_t count) {
  Expr holds = boolean(b, true);
  // For each store, the range of addresses that it has written so far.
  llvm::MapVector<Operation *, std::pair<Expr, Expr>> written;
  for (int64_t later = 0; hasStores() && later < count; ++later) {
    IRMapping ahead = lookAhead(getInitialValues(loop), first + later);
    auto get = [&](Value scalar) { return Expr(b, copyAhead(scalar, ahead)); };
    for (const Access &access : accesses) {
      holds = holds & get(access.guard);
      Expr least = get(access.first), greatest = get(access.last);
      if (isa<tt::StoreOp>(access.op)) {
        auto [entry, isNew] = written.try_emplace(access.op, least, greatest);
        auto &[from, to] = entry->second;
        if (!isNew)
          entry->second = {from.min(least), to.max(greatest)};
        continue;
      }
      for (auto [from, to] : llvm::make_second_range(written))
        holds = holds & ((greatest < from) | (least > to));
    }
  }
  return holds;
}

/// Whether a batch may drop the masks that would slow it down.
Expr Stream::checkFull(Expr first, int64_t count) {
  Expr holds = boolean(b, true);
  for (int64_t later = 0; later < count; ++later) {
    IRMapping ahead = lookAhead(getInitialValues(loop), first + later);
    for (const Access &access : llvm::concat<const Access>(loads, stores))
      if (access.isFull)
        holds = holds & copyAhead(access.isFull, ahead);
  }
  return holds;
}

/// Splits the iterations into groups of `stride`, and returns the induction
/// variable at the first group that is incomplete or fails `holdsFrom`. That
/// gets the number of a group's first iteration. The lanes of a warp check 32
/// groups at once, so the loop itself needs no checks, nor their registers.
Expr Stream::findEnd(int64_t stride, function_ref<Expr(Expr)> holdsFrom) {
  Expr lower(b, loop.getLowerBound()), upper(b, loop.getUpperBound()),
      step(b, loop.getStep());
  Expr others = (upper - lower - 1).call<arith::DivUIOp>(step.max(1));
  Expr trips =
      ((lower < upper) & (step > 0))
          .select(others.call<arith::MinUIOp>(kMostTrips) + 1, step.like(0))
          .to(b.getI32Type());
  Expr lane(b, createAssembly(b, "mov.u32 $0, %laneid;", "=r", true));
  // The groups that have passed, and how many of them did in the last round.
  Values counts = createWhile(
      b, {i32(b, 0), i32(b, ptx::kWarpSize)},
      [&](ValueRange now) { return Expr(b, now[1]) == ptx::kWarpSize; },
      [&](ValueRange now) -> Values {
        Expr first = (lane + now[0]) * stride;
        Value holds = (first + stride <= trips) & holdsFrom(first);
        Expr passed(b, createAssembly(b,
                                      "vote.sync.ballot.b32 $0, !$1, -1; "
                                      "brev.b32 $0, $0; clz.b32 $0, $0;",
                                      "=r,b", /*isPure=*/false, holds));
        return {passed + now[0], passed};
      });
  return (Expr(b, counts[0]) * stride).to(step.getType()) * step + lower;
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
  Accesses accesses = loads;
  accesses.append(stores);
  if (!canCompare(accesses))
    return false;
  llvm::sort(accesses, [](const Access &x, const Access &y) {
    return x.op->isBeforeInBlock(y.op);
  });
  b.setInsertionPoint(loop);
  Expr end = findEnd(count, [&](Expr first) {
    return checkFull(first, count) & checkOverlap(accesses, first, count);
  });
  scf::WhileOp head = createHead(loop);
  b.setInsertionPoint(head.getConditionOp());
  head.getConditionOp().getConditionMutable().assign(
      end != head.getBeforeArguments()[0]);
  b.setInsertionPointToStart(head.getAfterBody());
  if (prefetchBytes)
    emitPrefetch(head.getAfterArguments(), count, prefetchBytes);
  emitBatch(head.getAfterArguments(), count);
  for (const Access &load : loads)
    remarkDone(load.op->getLoc(), "streams",
               "the loads of " + Twine(count) + " iterations start together");
  return true;
}

/// The operation that needs a load to have ended. A store is its own.
static Operation *findFirstUser(Operation *access) {
  Operation *first = access->getBlock()->getTerminator();
  for (Operation *user : access->getUsers())
    if (user = access->getBlock()->findAncestorOpInBlock(*user);
        user->isBeforeInBlock(first))
      first = user;
  return isa<tt::StoreOp>(access) ? access : first;
}

bool Stream::pipeline(int64_t stages) {
  Accesses copied(llvm::make_filter_range(loads, [&](const Access &load) {
    Value pointers = load.op->getOperand(0);
    if (!isTile(pointers))
      return false;
    int64_t width =
        std::min(alignment.getWidth(load.op, threads).masked,
                 ShapedType::getNumElements(getShape(pointers)) / threads);
    return width * tt::getPointeeBytes(pointers.getType()) >=
           ptx::kLeastAsyncBytes;
  }));
  // Triton may move any load of the loop, and also reorders branches.
  if (copied.empty() || holdsAny(loop, [](Operation *op) {
        return op->hasAttr(kRowAttr) || isa<scf::IfOp>(op);
      }))
    return false;
  Accesses accesses;
  for (tt::LoadOp load : llvm::to_vector(loop.getOps<tt::LoadOp>()))
    accesses.push_back(describe(load));
  accesses.append(stores);
  if (!canCompare(accesses))
    return false;
  llvm::sort(accesses, [](const Access &x, const Access &y) {
    Operation *first = findFirstUser(x.op), *second = findFirstUser(y.op);
    return first != second ? first->isBeforeInBlock(second)
                           : x.op->isBeforeInBlock(y.op);
  });
  b.setInsertionPoint(loop);
  Expr end = findEnd(
      1, [&](Expr first) { return checkOverlap(accesses, first, stages); });
  auto head = cast<scf::ForOp>(b.clone(*loop));
  head.setUpperBound(end);
  head->setAttr("tt.num_stages", b.getI32IntegerAttr(stages));
  loop.setLowerBound(end);
  loop.getInitArgsMutable().assign(head.getResults());
  for (const Access &load : copied)
    remarkDone(load.op->getLoc(), "streams",
               "the tile is copied to shared memory " + Twine(stages - 1) +
                   " iterations ahead");
  return true;
}

/// Whether the loop runs `iterations` more iterations after the one at `index`.
Expr Stream::reaches(Expr index, Expr iterations) {
  Expr left = index.like(loop.getUpperBound()) - index,
       step = index.like(loop.getStep());
  int64_t most = llvm::maxIntN(getElementBits(index.getType())) / kMostAhead;
  return (index < loop.getUpperBound()) & (step > 0) & (step < most) &
         (step * iterations.to(step.getType())).unsignedLess(left);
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
    if (!load.first || elements * unit < kLeastPrefetchBytes ||
        shape.back() != elements || loop.isDefinedOutsideOfLoop(pointers) ||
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

} // namespace flagtree::nvidia
