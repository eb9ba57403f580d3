// The cube core reads operands from global memory and writes its product to the
// spill area. It only ever gets whole tiles with contiguous rows or columns:
// the vendor's copy ignores any other inner stride, and leaves the product of
// masked-off rows undefined. A vector core stages any other operand for it.

#include "Fit/Emitter.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree::ascend {

/// The cube unit works on blocks of this many rows.
static constexpr int64_t kSide = 16;

static int64_t getLeastDepth(Value operand) {
  return std::max(kSide, kBlockBytes / getElementBytes(operand.getType()));
}

/// Calls `multiply(part, zeros)` for each part of the product that fits L0C.
void Emitter::forEachProduct(
    Value result, Value isEmpty,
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

  Window home = memory.share(memory.allocate(padded, element));
  forEachChunk(b, padded, chunk, [&](const Slice &part) {
    Value zeros =
        linalg::FillOp::create(b, Value(Expr::constant(b, element, 0)),
                               createEmpty(b, getTensorType(chunk, element)))
            .getResult(0);
    memory.store(home.slice(b, part), multiply(part, zeros));
  });
  // The cube unit clears its sum in the first step, which an empty loop lacks.
  createIf(b, isEmpty, [&] {
    forEachChunk(b, padded, getChunk(padded, plan.getLimit()),
                 [&](const Slice &part) {
                   memory.store(home.slice(b, part),
                                createSplat(b, home.padding, part.sizes));
                 });
  });
  defineFrom(result, home.slice(b, getWhole(b, getShape(result))));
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
             "the product is computed in " +
                 describeShape({part.sizes[rowDim], part.sizes[columnDim]}) +
                 " parts, " + Twine(step) + " deep at a time");

  // Each operand's window, and whether the cube core may read it where it is.
  SmallVector<std::pair<Window, Expr>, 2> operands;
  for (Value operand : dot->getOperands().take_front(2)) {
    std::optional<Window> window =
        depth == lhsShape.back() ? findWindow(operand) : std::nullopt;
    PendingLoad *load = window ? findPendingLoad(operand) : nullptr;
    if (!window)
      remarkDeclined(dot->getLoc(), "on chip",
                     "an operand of the product is written to global memory "
                     "first, which is where the cube unit reads");
    if (!load)
      operands.push_back({window ? *window : spill(operand), boolean(b, true)});
    else if (!load->root || effects.isWritten(load->root))
      operands.push_back({*window, boolean(b, false)});
    else
      operands.push_back({*window, Expr(b, load->isInPlace) &
                                       !(Expr(b, core.mayAlias) | hasStrayed)});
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
            b, isDirect[0] & isDirect[1], sum.getType(),
            [&] { return product(readable); },
            [&] {
              SmallVector<Window, 2> staged = readable;
              for (auto [window, direct, source] :
                   llvm::zip_equal(staged, isDirect, given)) {
                if (direct.getConstant().value_or(0))
                  continue;
                Window home = memory.allocate(source.shape, source.getElement(),
                                              source.findUnitDim());
                createIf(b, !direct,
                         [&, &source = source] { copy(home, source); });
                home = memory.share(home);
                window = direct.isZero()
                             ? home
                             : choose(direct, window, home, home.root);
              }
              return product(staged);
            });
      })[0];
}

void Emitter::emitDot(Operation *dot) {
  Value result = dot->getResult(0), sum = dot->getOperand(2);
  if (scalars.contains(sum)) {
    remarkDone(dot->getLoc(), "cube unit",
               "the sum stays in the cube unit's L0C until the loop ends");
    return scalars.map(result, multiply(dot, *accumulated, scalar(sum)));
  }
  forEachProduct(result, boolean(b, false),
                 [&](const Slice &part, Value zeros) {
                   return multiply(dot, part, zeros);
                 });
}

/// The loop runs once for each part of its sum, which stays in L0C meanwhile.
void Emitter::emitAccumulation(scf::ForOp loop) {
  unsigned index = *findSum(loop);
  forEachProduct(loop.getResult(index),
                 scalar(loop.getLowerBound()) >= scalar(loop.getUpperBound()),
                 [&](const Slice &part, Value zeros) {
                   llvm::SaveAndRestore current(accumulated, &part);
                   return emitFor(loop, zeros)[index];
                 });
}

} // namespace flagtree::ascend
