// Loops and branches. They carry scalars and small tiles; a large tile stays in
// the spill area.

#include "Fit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {

bool Emitter::isLarge(Value source) const {
  return isTile(source) && !plan.isSmall(getShape(source));
}

Value Emitter::getCarried(Value source) {
  return isTile(source)
             ? toStored(b, slice(source, getWhole(b, getShape(source)))[0])
             : scalar(source);
}

void Emitter::setCarried(Value source, Value carried) {
  if (isTile(source))
    setTensor(source, fromStored(b, carried, getElementTypeOrSelf(source)));
  else
    scalars.map(source, carried);
}

Values Emitter::carryThroughLoop(Expr lower, Expr upper, int64_t step,
                                 ValueRange tensors,
                                 function_ref<Values(Expr, ValueRange)> body) {
  auto pack = [&](ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return toStored(b, value); });
  };
  auto unpack = [&](ValueRange carried) {
    Values values;
    for (auto [value, like] : llvm::zip_equal(carried, tensors))
      values.push_back(fromStored(b, value, getElementTypeOrSelf(like)));
    return values;
  };
  return unpack(createLoop(lower, upper, step, pack(tensors),
                           [&](Expr index, ValueRange carried) {
                             return pack(body(index, unpack(carried)));
                           }));
}

Emitter::Channel Emitter::openChannel(ValueRange sources, bool carriesTiles) {
  Channel channel;
  for (Value source : sources) {
    Type element = getElementTypeOrSelf(source);
    std::optional<Window> &home = channel.homes.emplace_back();
    if (isLarge(source))
      remarkSpill(getShape(source));
    if (!isTile(source))
      channel.types.push_back(element);
    else if (carriesTiles && !isLarge(source))
      channel.types.push_back(
          getStoredType(getTensorType(getShape(source), element)));
    else
      home = memory.allocate(getShape(source), element);
  }
  return channel;
}

Values Emitter::send(const Channel &channel, ValueRange sources) {
  Values carried;
  for (auto [source, home] : llvm::zip_equal(sources, channel.homes)) {
    if (home)
      write(*home, source);
    else
      carried.push_back(getCarried(source));
  }
  return carried;
}

void Emitter::receive(const Channel &channel, ValueRange sources,
                      ValueRange carried) {
  auto next = carried.begin();
  for (auto [source, home] : llvm::zip_equal(sources, channel.homes)) {
    if (home)
      defineFrom(source, *home);
    else
      setCarried(source, *next++);
  }
}

/// The vendor's compiler cannot drop a tensor from the cube core's copy of
/// `loop` if an inner loop or branch that stays there also passes it on.
static bool nestsProduct(scf::ForOp loop) {
  bool found = false;
  loop.walk(
      [&](Operation *op) { found |= isDot(op) && op->getParentOp() != loop; });
  return found;
}

/// A large tile has two homes, as each step reads one while it writes the
/// other. The loop carries which. Given `sum`, the loop is one that
/// accumulates.
Values Emitter::emitFor(scf::ForOp loop, Value sum) {
  size_t sumIndex = sum ? *findSum(loop) : -1;
  Values initial;
  DenseMap<size_t, Window> homes;
  for (auto [index, source] : llvm::enumerate(loop.getInitArgs())) {
    if (index == sumIndex) {
      initial.push_back(sum);
    } else if (isLarge(source) || (isTile(source) && nestsProduct(loop))) {
      if (isLarge(source))
        remarkSpill(getShape(source));
      else
        remarkDeclined(loop.getLoc(), "on chip",
                       "the tiles that this loop carries are spilled to global "
                       "memory, as an inner loop or branch has a tl.dot");
      write(homes[index] =
                memory.allocate(getShape(source), getElementTypeOrSelf(source),
                                -1, /*copies=*/2),
            source);
      initial.push_back(i64(b, 0));
    } else {
      initial.push_back(getCarried(source));
    }
  }
  auto getHome = [&](size_t index, Value side) {
    Window home = homes[index];
    home.offset = Expr(b, side) * countElements(home.shape) + home.offset;
    return home;
  };
  auto bind = [&](ValueRange sources, ValueRange carried) {
    for (auto [index, source, value] : llvm::enumerate(sources, carried)) {
      if (index == sumIndex)
        scalars.map(source, value);
      else if (homes.contains(index))
        defineFrom(source, getHome(index, value));
      else
        setCarried(source, value);
    }
  };

  auto copy = scf::ForOp::create(b, scalar(loop.getLowerBound()),
                                 scalar(loop.getUpperBound()),
                                 scalar(loop.getStep()), initial);
  copy.setUnsignedCmp(loop.getUnsignedCmp());
  copy.getBody()->clear();
  b.setInsertionPointToEnd(copy.getBody());
  scalars.map(loop.getInductionVar(), copy.getInductionVar());
  bind(loop.getRegionIterArgs(), copy.getRegionIterArgs());
  auto passOn = [&] {
    Values next;
    for (auto [index, source, carried] :
         llvm::enumerate(loop.getYieldedValues(), copy.getRegionIterArgs())) {
      if (homes.contains(index)) {
        next.push_back(Expr(b, carried) ^ 1);
        write(getHome(index, next.back()), source);
      } else {
        next.push_back(index == sumIndex ? scalar(source) : getCarried(source));
      }
    }
    return next;
  };
  scf::YieldOp::create(b, emitBlock(*loop.getBody(), passOn));
  b.setInsertionPointAfter(copy);
  if (!sum)
    bind(loop.getResults(), copy.getResults());
  return copy.getResults();
}

void Emitter::emitWhile(scf::WhileOp loop) {
  // The vendor's planner crashes on some tensors that such a loop carries.
  Channel before = openChannel(loop.getInits(), /*carriesTiles=*/false),
          after = openChannel(loop.getResults(), /*carriesTiles=*/false);
  auto copy = scf::WhileOp::create(
      b, after.types, send(before, loop.getInits()), nullptr, nullptr);
  b.setInsertionPointToEnd(copy.getBeforeBody());
  receive(before, loop.getBeforeArguments(), copy.getBeforeArguments());
  scf::ConditionOp condition = loop.getConditionOp();
  Values passed = emitBlock(*loop.getBeforeBody(),
                            [&] { return send(after, condition.getArgs()); });
  scf::ConditionOp::create(b, scalar(condition.getCondition()), passed);
  b.setInsertionPointToEnd(copy.getAfterBody());
  receive(after, loop.getAfterArguments(), copy.getAfterArguments());
  passed = emitBlock(*loop.getAfterBody(), [&] {
    return send(before, loop.getYieldOp().getOperands());
  });
  scf::YieldOp::create(b, passed);
  b.setInsertionPointAfter(copy);
  receive(after, loop.getResults(), copy.getResults());
}

/// Runs the first of `regions` whose condition holds, or else the last.
void Emitter::emitBranches(Operation *op, ArrayRef<Value> conditions,
                           ArrayRef<Region *> regions) {
  Channel results = openChannel(op->getResults(), /*carriesTiles=*/true);
  auto emitRegion = [&](Region *region) {
    if (region->empty())
      return Values();
    return emitBlock(region->front(), [&] {
      return send(results, region->front().getTerminator()->getOperands());
    });
  };
  std::function<Values(size_t)> emitFrom = [&](size_t i) {
    if (i == conditions.size())
      return emitRegion(regions[i]);
    return createIf(
        b, conditions[i], results.types, [&] { return emitRegion(regions[i]); },
        [&] { return emitFrom(i + 1); });
  };
  receive(results, op->getResults(), emitFrom(0));
}

} // namespace flagtree::ascend
