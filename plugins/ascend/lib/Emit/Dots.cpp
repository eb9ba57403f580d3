// Dots on the cube core, which writes each result to global memory.

#include "Emit/Emitter.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree::ascend {

/// The cube unit works on blocks of this many rows.
static constexpr int64_t kSide = 16;

static Shape padResult(Value result) {
  Shape padded(getShape(result));
  for (int64_t &side : MutableArrayRef(padded).take_back(2))
    side = std::max(side, kSide);
  return padded;
}

/// The parts of a result that fit L0C.
Shape Emitter::getPartSizes(Value result) const {
  constexpr int64_t kLongestSide = 256;
  Shape padded = padResult(result), chunk(padded.size(), 1);
  int64_t &rows = chunk.end()[-2], &columns = chunk.back();
  rows = std::min(padded.end()[-2], kLongestSide);
  columns = std::min(padded.back(), kLongestSide);
  while (rows * columns * getElementBytes(result.getType()) >
             core.productBytes &&
         std::max(rows, columns) > kSide)
    (rows >= columns ? rows : columns) /= 2;
  return chunk;
}

/// The padded depth of `dot`, and how much of it fits L1.
std::pair<int64_t, int64_t> Emitter::getDepths(Operation *dot) const {
  Shape part = getPartSizes(dot->getResult(0));
  int64_t bytes = getElementBytes(dot->getOperand(0).getType()),
          least = std::max(kSide, kBlockBytes / bytes),
          depth = std::max(getShape(dot->getOperand(0)).back(), least),
          step = depth;
  while (step > least &&
         step * (part.end()[-2] + part.back()) * bytes > core.operandBytes)
    step /= 2;
  return {depth, step};
}

void Emitter::findDirectStore(Block &kernel) {
  auto stores = kernel.getOps<tile::StoreOp>();
  if (stores.empty())
    return;
  tile::StoreOp store = *stores.begin();
  Value stored = store.getValue(), result = stored;
  if (auto narrowing = stored.getDefiningOp<arith::TruncFOp>())
    result = narrowing.getIn();
  Operation *op = result.getDefiningOp();
  auto loop = dyn_cast_if_present<scf::ForOp>(op);
  bool isProduct =
      loop ? findSum(loop) == cast<OpResult>(result).getResultNumber()
           : op && isDot(op);
  auto isOther = [&](Operation *access) { return !store->isAncestor(access); };
  IRRewriter rewriter(b.getContext());
  if (isProduct && result.hasOneUse() && stored.hasOneUse() &&
      getShape(result).size() == 2 &&
      getPartSizes(result) == getShape(result) &&
      isConstantIntValue(store.getStrides()[1], 1) &&
      accesses.getArgument(store) && !accesses.mayPrecede(store, isOther) &&
      !accesses.mayFollow(store, isWrite) &&
      succeeded(moveValueDefinitions(rewriter,
                                     store->getOperands().drop_front(), op)))
    directStore = {store, result, {}};
}

/// Where the store's tile goes: to the user's memory, or else to `buffer`.
Window Emitter::chooseTarget(const Window &buffer, Expr isEmpty) {
  tile::StoreOp store = directStore->store;
  remarkDone(store.getLoc(), "cube unit", "it stores the dot's result itself");
  Window target = getWindow(store);
  Expr isDirect = scalar(store.getGuard()) & !(isEmpty | core.mayAlias) &
                  (Expr(b, target.strides[0]) >= target.shape[1]);
  // The vendor's compiler crashes on a masked store after a branch with dots.
  isDirect = isDirect & target.isFull(b);
  target.lower = buffer.lower;
  target.upper = buffer.upper;
  directStore->isDone = isDirect;
  return choose(isDirect, target, buffer, target.root);
}

/// Calls `multiply(part, zeros, store)` for each part of a result.
void Emitter::forEachPart(
    Value result, Expr isEmpty,
    function_ref<void(const Slice &, Value, Store)> multiply) {
  Shape padded = padResult(result), chunk = getPartSizes(result);
  bool isStored = directStore && directStore->result == result;
  Value tile = isStored ? directStore->store.getValue() : result;
  Type element = getElementTypeOrSelf(result);
  Window buffer =
      memory.share(memory.allocate(padded, getElementTypeOrSelf(tile)));
  if (isStored)
    buffer = chooseTarget(buffer, isEmpty);
  forEachChunk(b, padded, chunk, [&](const Slice &part) {
    Value zeros =
        linalg::FillOp::create(b, Value(Expr::constant(b, element, 0)),
                               createEmpty(b, getTensorType(chunk, element)))
            .getResult(0);
    multiply(part, zeros, [&](Value product) {
      memory.store(buffer.slice(b, part),
                   Expr(b, product).to(buffer.getElement()));
    });
  });
  // The cube unit clears its sum in the first iteration, which an empty loop
  // lacks.
  createIf(b, isEmpty, [&] {
    Window own = memory.pairIndex ? buffer.onlyIf(memory.mayWrite) : buffer;
    forEachChunk(b, padded, getChunk(padded, tiles.limit),
                 [&](const Slice &part) {
                   memory.store(own.slice(b, part),
                                createSplat(b, buffer.padding, part.sizes));
                 });
    if (memory.pairIndex)
      memory.meet();
  });
  if (isStored)
    tiles.places[tile] = {{}, buffer};
  else
    tiles.defineFrom(result, buffer.slice(b, getWhole(b, getShape(result))));
}

/// The cube core raises a flag for the vector cores in each round of a loop,
/// and the chip counts no more than 15 of those. So it waits now and then.
Expr Emitter::mayRunAhead(Expr round, int64_t rounds) {
  constexpr int64_t kPeriod = 8;
  if (accumulation) {
    auto loop = cast<scf::ForOp>(accumulation->result.getDefiningOp());
    Expr done = scalar(loop.getInductionVar()) - scalar(loop.getLowerBound());
    round = (done / scalar(loop.getStep())).to(b.getI64Type()) * rounds + round;
  }
  return (round & (kPeriod - 1)) != kPeriod - 1;
}

/// Adds a part of `dot` to `sum`. Gives that to `store`, or else returns it.
Value Emitter::multiply(Operation *dot, const Slice &part, Value sum,
                        Store store) {
  size_t columnDim = part.sizes.size() - 1;
  int64_t depth, step;
  std::tie(depth, step) = getDepths(dot);
  remarkDone(dot->getLoc(), "cube unit",
             "the dot is computed in " +
                 describeShape(Sizes(part.sizes).take_back(2)) + " parts, " +
                 Twine(step) + " deep at a time");
  ValueRange factors = dot->getOperands().take_front(2);
  std::optional<CubeOperand> operands[2];
  for (auto [operand, tile] : llvm::zip_equal(operands, factors))
    if (!resident.contains(tile))
      operand = findOperand(tile, depth != getShape(factors[0]).back());
  // The vendor's compiler would send the result of a lone branch through the
  // vector cores.
  bool storesInBranch = store && step == depth;

  auto addStep = [&](Expr offset, ValueRange sofar) {
    std::optional<CubeOperand> pieces[2];
    Expr isAlone = boolean(b, core.branchesOnDots);
    for (size_t side : {0, 1}) {
      Slice piece = part;
      piece.offsets[columnDim - side] = offset;
      piece.sizes[columnDim - side] = step;
      if (operands[side])
        isAlone =
            isAlone &
            pieces[side].emplace(operands[side]->slice(b, piece)).isDirect;
    }
    if (!isAlone.getConstant())
      isAlone = isAlone & mayRunAhead(offset / step, depth / step);
    auto product = [&](bool mayStage) -> Values {
      Values inputs;
      for (auto [piece, tile] : llvm::zip_equal(pieces, factors))
        inputs.push_back(piece ? loadOperand(*piece, mayStage)
                               : resident.at(tile));
      Values total = linalg::MatmulOp::create(b, sum.getType(), inputs, sofar)
                         .getResults();
      if (storesInBranch)
        store(total.pop_back_val());
      return total;
    };
    return createIf(
        b, isAlone, sofar.drop_back(storesInBranch).getTypes(),
        [&] { return product(false); }, [&] { return product(true); });
  };
  Values total = createLoop(i64(b, 0), i64(b, depth), step, sum, addStep);
  if (store && !storesInBranch)
    store(total[0]);
  return store ? Value() : total[0];
}

/// An operand that does not change in `loop` stays in L1 meanwhile.
void Emitter::emitLoop(scf::ForOp loop) {
  llvm::SaveAndRestore outer(resident);
  for (Operation &dot : *loop.getBody()) {
    if (!isDot(&dot) || getShape(dot.getResult(0)).size() != 2 ||
        getPartSizes(dot.getResult(0)) != getShape(dot.getResult(0)) ||
        getDepths(&dot).second != getShape(dot.getOperand(0)).back())
      continue;
    for (Value tile : dot.getOperands().take_front(2))
      if (loop.isDefinedOutsideOfLoop(tile) && !resident.contains(tile))
        resident[tile] = loadOperand(
            findOperand(tile, false).slice(b, getWhole(b, getShape(tile))),
            true);
  }
  emitControlFlow(loop);
}

void Emitter::emitDot(Operation *dot) {
  Value result = dot->getResult(0), sum = dot->getOperand(2);
  if (accumulation && sum == accumulation->sum) {
    remarkDone(dot->getLoc(), "cube unit",
               "the sum stays in the cube unit's L0C until the loop ends");
    return scalars.map(result, multiply(dot, accumulation->part, scalar(sum)));
  }
  forEachPart(result, boolean(b, false),
              [&](const Slice &part, Value zeros, Store store) {
                multiply(dot, part, zeros, store);
              });
}

std::optional<size_t> findSum(scf::ForOp loop) {
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs()))
    for (OpOperand &use : carried.getUses())
      if (isDot(use.getOwner()) && use.getOperandNumber() == 2)
        return index;
  return std::nullopt;
}

/// The loop runs once for each part of its sum, which stays in L0C meanwhile.
void Emitter::emitAccumulation(scf::ForOp loop) {
  unsigned index = *findSum(loop);
  Value result = loop.getResult(index);
  forEachPart(
      result, scalar(loop.getLowerBound()) >= scalar(loop.getUpperBound()),
      [&](const Slice &part, Value zeros, Store store) {
        // Each run begins with the first values in the loop's buffers.
        for (Operation *op = loop->getPrevNode();
             isa_and_present<tile::WriteOp, tile::BufferOp>(op);
             op = op->getPrevNode())
          if (isa<tile::WriteOp>(op))
            emit(op);
        llvm::SaveAndRestore<std::optional<Accumulation>> current(
            accumulation,
            Accumulation{&loop.getInitArgsMutable()[index],
                         &loop.getBody()->back().getOpOperand(index),
                         loop.getRegionIterArg(index), result, zeros, part});
        store(emitControlFlow(loop)->getResult(index));
      });
}

Values Emitter::emitRegion(Block &block) {
  if (!accumulation)
    return SubTileEmitter::emitRegion(block);
  // A barrier at its end would keep the cube core from holding the sum.
  llvm::SaveAndRestore outer(copies.hasStrayed);
  return TileEmitter::emitRegion(block);
}

Type Emitter::getCarriedType(Value source) {
  return accumulation &&
                 (source == accumulation->sum || source == accumulation->result)
             ? accumulation->zeros.getType()
             : SubTileEmitter::getCarriedType(source);
}

Value Emitter::send(OpOperand &source) {
  if (accumulation && &source == accumulation->initial)
    return accumulation->zeros;
  if (accumulation && &source == accumulation->next)
    return scalar(source.get());
  return SubTileEmitter::send(source);
}

void Emitter::receive(Value source, Value carried) {
  if (accumulation &&
      (source == accumulation->sum || source == accumulation->result))
    return scalars.map(source, carried);
  SubTileEmitter::receive(source, carried);
}

} // namespace flagtree::ascend
