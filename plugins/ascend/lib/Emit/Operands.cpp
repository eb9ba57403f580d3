// The cube core reads operands from global memory. It only ever gets whole
// tiles with contiguous rows or columns: the vendor's copy ignores any other
// inner stride, and leaves the results of masked-off rows undefined. The vector
// cores stage any other operand for it.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {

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

CubeOperand Emitter::findOperand(Value tile, bool isPadded) {
  std::optional<Window> window =
      isPadded ? std::nullopt : tiles.findWindow(tile);
  if (window)
    return {*window, isReadableInPlace(tile)};
  remarkDeclined(b.getLoc(), "on chip",
                 "an operand of the dot is written to global memory first, "
                 "which is where the cube unit reads");
  return {tiles.spill(tile), boolean(b, true)};
}

CubeOperand CubeOperand::slice(Builder &b, const Slice &part) const {
  Window piece = window.slice(b, part).reshape(b, squeeze(part.sizes));
  int unit = piece.findUnitDim();
  return {piece, unit < 0 ? boolean(b, false)
                          : isDirect & piece.isFull(b) &
                                (Expr(b, piece.strides[1 - unit]) > 0)};
}

Value Emitter::loadOperand(const CubeOperand &operand, bool mayStage) {
  Window window = operand.window;
  window.lower = getWhole(b, window.shape).offsets;
  window.upper = {i64(b, window.shape[0]), i64(b, window.shape[1])};
  if (memory.isSpilled(window))
    window = memory.share(window);
  if (!mayStage || operand.isDirect.getConstant().value_or(0))
    return memory.load(window);
  Window buffer = stage(operand.window, !operand.isDirect);
  return memory.load(
      operand.isDirect.isZero()
          ? buffer
          : choose(operand.isDirect, window, buffer, buffer.root));
}

/// Returns the cube core's view of a dense buffer, to which `source` is copied
/// if `isNeeded`.
Window Emitter::stage(const Window &source, Expr isNeeded) {
  int unit = source.findUnitDim();
  Window own = memory.allocate(source.shape, source.getElement(), unit),
         shared = memory.share(own);
  createIf(b, isNeeded, [&] {
    if (!memory.pairIndex)
      return tiles.copy(own, source);
    // The other core may have written this half, and may overwrite it.
    if (memory.isShared(source))
      memory.meet();
    Slice half = tiles.getOwnPart(source.shape, unit == 0);
    tiles.copy(shared.slice(b, half), source.slice(b, half));
    if (memory.isShared(source))
      memory.meet();
  });
  return shared;
}

} // namespace flagtree::ascend
