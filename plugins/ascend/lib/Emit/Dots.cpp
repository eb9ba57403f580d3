// The cube core reads operands from global memory and writes its result to the
// spill area. It only ever gets whole tiles with contiguous rows or columns:
// the vendor's copy ignores any other inner stride, and leaves the results of
// masked-off rows undefined. A vector core stages any other operand for it.

#include "Emit/Emitter.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree::ascend {

/// The cube unit works on blocks of this many rows.
static constexpr int64_t kSide = 16;

static int64_t getLeastDepth(Value operand) {
  return std::max(kSide, kBlockBytes / getElementBytes(operand.getType()));
}

/// Calls `multiply(part, zeros)` for each part of a result that fits L0C.
void Emitter::forEachPart(Value result, Value isEmpty,
                          function_ref<Value(const Slice &, Value)> multiply) {
  constexpr int64_t kLongestSide = 256;
  Type element = getElementTypeOrSelf(result);
  Shape padded(getShape(result)), chunk(padded.size(), 1);
  int64_t &rows = chunk.end()[-2], &columns = chunk.back();
  rows = std::min(padded.end()[-2] = std::max(padded.end()[-2], kSide),
                  kLongestSide);
  columns =
      std::min(padded.back() = std::max(padded.back(), kSide), kLongestSide);
  while (rows * columns * getElementBytes(element) > core.productBytes &&
         std::max(rows, columns) > kSide)
    (rows >= columns ? rows : columns) /= 2;

  Window buffer = memory.share(memory.allocate(padded, element));
  forEachChunk(b, padded, chunk, [&](const Slice &part) {
    Value zeros =
        linalg::FillOp::create(b, Value(Expr::constant(b, element, 0)),
                               createEmpty(b, getTensorType(chunk, element)))
            .getResult(0);
    memory.store(buffer.slice(b, part), multiply(part, zeros));
  });
  // The cube unit clears its sum in the first iteration, which an empty loop
  // lacks.
  createIf(b, isEmpty, [&] {
    forEachChunk(b, padded, getChunk(padded, tiles.limit),
                 [&](const Slice &part) {
                   memory.store(buffer.slice(b, part),
                                createSplat(b, buffer.padding, part.sizes));
                 });
  });
  tiles.defineFrom(result, buffer.slice(b, getWhole(b, getShape(result))));
}

/// Nothing orders the cube core's reads with a vector core's stores to the
/// user's memory.
Expr Emitter::isReadableInPlace(Value operand) {
  while (!tiles.places.contains(operand))
    operand = operand.getDefiningOp()->getOperand(0);
  auto load = delayedLoads.find(operand);
  if (load == delayedLoads.end())
    return boolean(b, true);
  BlockArgument argument = accesses.getArgument(operand.getDefiningOp());
  if (!argument || accesses.mayBeWritten(argument))
    return boolean(b, false);
  return Expr(b, load->second.isInPlace) & !(copies.hasStrayed | core.mayAlias);
}

Value Emitter::multiply(Operation *dot, const Slice &part, Value sum) {
  Sizes lhsShape = getShape(dot->getOperand(0));
  size_t rowDim = lhsShape.size() - 2, columnDim = rowDim + 1;
  int64_t least = getLeastDepth(dot->getOperand(0)),
          depth = std::max(lhsShape.back(), least), step = depth;
  int64_t bytesPerStep = (part.sizes[rowDim] + part.sizes[columnDim]) *
                         getElementBytes(dot->getOperand(0).getType());
  while (step > least && step * bytesPerStep > core.operandBytes)
    step /= 2;
  remarkDone(dot->getLoc(), "cube unit",
             "the dot is computed in " +
                 describeShape({part.sizes[rowDim], part.sizes[columnDim]}) +
                 " parts, " + Twine(step) + " deep at a time");

  // Each operand's window, and whether the cube core may read it where it is.
  SmallVector<std::pair<Window, Expr>, 2> operands;
  for (Value operand : dot->getOperands().take_front(2)) {
    std::optional<Window> window =
        depth == lhsShape.back() ? tiles.findWindow(operand) : std::nullopt;
    if (!window)
      remarkDeclined(dot->getLoc(), "on chip",
                     "an operand of the dot is written to global memory "
                     "first, which is where the cube unit reads");
    operands.push_back(
        {window ? *window : tiles.spill(operand),
         window ? isReadableInPlace(operand) : boolean(b, true)});
  }

  return createLoop(
      i64(b, 0), i64(b, depth), step, sum, [&](Expr offset, ValueRange sofar) {
        SmallVector<Window, 2> given, readable;
        SmallVector<Expr, 2> isDirect;
        for (auto [side, operand] : llvm::enumerate(operands)) {
          Slice piece = part;
          piece.offsets[columnDim - side] = offset;
          piece.sizes[columnDim - side] = step;
          Window window =
              operand.first.slice(b, piece).reshape(b, squeeze(piece.sizes));
          int unit = window.findUnitDim();
          isDirect.push_back(unit < 0
                                 ? boolean(b, false)
                                 : operand.second & window.isFull(b) &
                                       (Expr(b, window.strides[1 - unit]) > 0));
          given.push_back(window);
          window.lower = getWhole(b, window.shape).offsets;
          window.upper = {i64(b, window.shape[0]), i64(b, window.shape[1])};
          readable.push_back(memory.isSpilled(window) ? memory.share(window)
                                                      : window);
        }
        auto product = [&](ArrayRef<Window> windows) {
          Value lhs = memory.load(windows[0]), rhs = memory.load(windows[1]);
          return Values(linalg::MatmulOp::create(b, sum.getType(),
                                                 ValueRange{lhs, rhs}, sofar)
                            .getResults());
        };
        return createIf(
            b, isDirect[0] & isDirect[1] & core.branchesOnDots, sum.getType(),
            [&] { return product(readable); },
            [&] {
              SmallVector<Window, 2> staged = readable;
              for (auto [window, direct, source] :
                   llvm::zip_equal(staged, isDirect, given)) {
                if (direct.getConstant().value_or(0))
                  continue;
                Window buffer = memory.allocate(
                    source.shape, source.getElement(), source.findUnitDim());
                createIf(b, !direct,
                         [&, &source = source] { tiles.copy(buffer, source); });
                buffer = memory.share(buffer);
                window = direct.isZero()
                             ? buffer
                             : choose(direct, window, buffer, buffer.root);
              }
              return product(staged);
            });
      })[0];
}

void Emitter::emitDot(Operation *dot) {
  Value result = dot->getResult(0), sum = dot->getOperand(2);
  if (accumulation && sum == accumulation->sum) {
    remarkDone(dot->getLoc(), "cube unit",
               "the sum stays in the cube unit's L0C until the loop ends");
    return scalars.map(result, multiply(dot, accumulation->part, scalar(sum)));
  }
  forEachPart(result, boolean(b, false), [&](const Slice &part, Value zeros) {
    return multiply(dot, part, zeros);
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
      [&](const Slice &part, Value zeros) {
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
        return emitControlFlow(loop)->getResult(index);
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
