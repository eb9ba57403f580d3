// Guesses at the addresses that come next. Only prefetches depend on them.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {

Expr Emitter::exchange(Expr word) {
  Value variable;
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(workLeft);
    variable = createVariable(0);
  }
  Expr last(b, LLVM::LoadOp::create(b, b.getI64Type(), variable));
  LLVM::StoreOp::create(b, word, variable);
  return last;
}

Expr Emitter::trackAdvance(Expr address) {
  Expr last = exchange(address);
  return (last == 0).select(last, address - last);
}

Expr Emitter::trackSteadyAdvance(Expr address) {
  Expr advance = trackAdvance(address);
  return (advance == exchange(advance)).select(advance, index(0));
}

Value Emitter::copyForNextProgram(Value source, IRMapping &copies, int depth) {
  if (copies.contains(source))
    return copies.lookup(source);
  Operation *op = source.getDefiningOp();
  // What was read, or is far up, counts as the same in both programs.
  if (!op || depth == 0 || !isa<arith::ArithDialect>(op->getDialect())) {
    copies.map(source, scalars.lookup(source));
    return scalars.lookup(source);
  }
  for (Value operand : op->getOperands())
    copyForNextProgram(operand, copies, depth - 1);
  b.clone(*op, copies);
  return copies.lookup(source);
}

Expr Emitter::findInNextProgram(Value source) {
  constexpr int kDepth = 12;
  IRMapping copies;
  copies.map(firstProgramId, Value(scalar(firstProgramId) + 1));
  return {b, copyForNextProgram(source, copies, kDepth)};
}

} // namespace flagtree::cpu
