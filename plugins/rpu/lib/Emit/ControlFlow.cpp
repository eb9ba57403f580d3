// Loops and branches, on which all threads agree.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {

std::optional<Stored> Emitter::makeHome(Value example) {
  return isTile(example) ? std::optional(Stored::allocateFor(
                               b, example, chooseLayout(example)))
                         : std::nullopt;
}

Emitter::Channel Emitter::openChannel(ValueRange examples) {
  return llvm::map_to_vector<1>(
      examples, [&](Value example) { return makeHome(example); });
}

Values Emitter::send(const Channel &channel, ValueRange sources) {
  Values carried;
  for (auto [source, home] : llvm::zip_equal(sources, channel))
    if (home)
      write(*home, source);
    else
      carried.push_back(getElement(source, {}));
  return carried;
}

Values Emitter::sendBack(const Channel &channel, ValueRange sources) {
  Channel way = channel;
  for (auto [source, home] : llvm::zip_equal(sources, way))
    if (home && (!stored.contains(source) || isa<BlockArgument>(source)))
      home = Stored::allocateFor(b, source, home->layout);
  // Those that take a detour may read the others' homes, so they go first.
  for (auto [source, home, detour] : llvm::zip_equal(sources, channel, way))
    if (home && detour->first != home->first)
      write(*detour, source);
  Values carried;
  for (auto [source, home, detour] : llvm::zip_equal(sources, channel, way))
    if (!home)
      carried.push_back(getElement(source, {}));
    else if (detour->first != home->first)
      write(*home, *detour);
    else
      write(*home, source);
  return carried;
}

void Emitter::receive(const Channel &channel, ValueRange sources,
                      ValueRange carried) {
  auto next = carried.begin();
  for (auto [source, home] : llvm::zip_equal(sources, channel))
    if (home)
      stored[source] = *home;
    else
      scalars.map(source, *next++);
}

void Emitter::emitFor(scf::ForOp loop) {
  Channel channel;
  for (auto [index, initial] : llvm::enumerate(loop.getInitArgs())) {
    Sizes shape = getShape(initial);
    channel.push_back(
        !onlyAccumulates(loop, index) ? makeHome(initial)
        : stored.lookup(initial).isWide
            ? stored[initial]
            : Stored::allocate(b, shape, getSumLayout(shape), /*isWide=*/true));
  }
  Values initial = send(channel, loop.getInitArgs()), results;
  Expr lower = scalar(loop.getLowerBound()),
       upper = scalar(loop.getUpperBound()), step = scalar(loop.getStep());
  auto emitStep = [&](Value index, ValueRange carried) {
    scalars.map(loop.getInductionVar(), index);
    receive(channel, loop.getRegionIterArgs(), carried);
    emitBlock(*loop.getBody());
    return sendBack(channel, loop.getYieldedValues());
  };
  if (lower.getType().isInteger(32) && !loop.getUnsignedCmp()) {
    auto twin = scf::ForOp::create(b, lower, upper, step, initial);
    twin.getBody()->clear();
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(twin.getBody());
    scf::YieldOp::create(
        b, emitStep(twin.getInductionVar(), twin.getRegionIterArgs()));
    results = twin.getResults();
  } else {
    // Such an index is legalised like any other carried integer.
    initial.push_back(lower);
    results = createWhile(
        b, initial,
        [&](ValueRange carried) {
          Expr index(b, carried.back());
          return loop.getUnsignedCmp() ? index.unsignedLess(upper)
                                       : index < upper;
        },
        [&](ValueRange carried) {
          Values next = emitStep(carried.back(), carried.drop_back());
          next.push_back(step + carried.back());
          return next;
        });
  }
  receive(channel, loop.getResults(), results);
  for (auto [result, home] : llvm::zip_equal(loop.getResults(), channel)) {
    if (!home || !home->isWide || staysWide(result))
      continue;
    Stored narrow = Stored::allocate(b, home->shape, home->layout);
    convert(narrow, result);
    stored[result] = narrow;
  }
}

void Emitter::emitWhile(scf::WhileOp loop) {
  Channel before = openChannel(loop.getInits()),
          after = openChannel(loop.getResults());
  auto twin =
      scf::WhileOp::create(b, getScalarTypes(loop.getResults()),
                           send(before, loop.getInits()), nullptr, nullptr);
  b.setInsertionPointToEnd(twin.getBeforeBody());
  receive(before, loop.getBeforeArguments(), twin.getBeforeArguments());
  emitBlock(*loop.getBeforeBody());
  Values passed = send(after, loop.getConditionOp().getArgs());
  scf::ConditionOp::create(
      b, getElement(loop.getConditionOp().getCondition(), {}), passed);
  b.setInsertionPointToEnd(twin.getAfterBody());
  receive(after, loop.getAfterArguments(), twin.getAfterArguments());
  emitBlock(*loop.getAfterBody());
  scf::YieldOp::create(b, send(before, loop.getYieldOp().getResults()));
  b.setInsertionPointAfter(twin);
  receive(after, loop.getResults(), twin.getResults());
}

void Emitter::emitIf(scf::IfOp branch) {
  Channel channel = openChannel(branch.thenYield().getResults());
  auto emitSide = [&](Block *block) {
    if (!block)
      return Values();
    ValueRange results = block->getTerminator()->getOperands();
    for (auto [result, home] : llvm::zip_equal(results, channel))
      if (home && result.getParentBlock() == block)
        reserved[result] = *home;
    emitBlock(*block);
    return send(channel, results);
  };
  receive(channel, branch.getResults(),
          createIf(
              b, scalar(branch.getCondition()),
              getScalarTypes(branch.getResults()),
              [&] { return emitSide(branch.thenBlock()); },
              [&] { return emitSide(branch.elseBlock()); }));
}

} // namespace flagtree::rpu
