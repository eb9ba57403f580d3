// Dots that the runtime computes. It reads a whole, loaded factor in place.

#include "Emit/Emitter.h"
#include "Runtime/KernelABI.h"
#include "flagtree/Dialect/Tile/MemoryOrder.h"

using namespace mlir;

namespace flagtree::cpu {

bool isFactorOnly(Value tile) {
  return getShape(tile).size() == 2 && !tile.use_empty() &&
         llvm::all_of(tile.getUses(), [](OpOperand &use) {
           Operation *user = use.getOwner();
           if (isa<linalg::TransposeOp>(user))
             return use.getOperandNumber() == 0 &&
                    isFactorOnly(user->getResult(0));
           return user->hasAttr(kRoutineAttr) && use.getOperandNumber() < 2;
         });
}

bool isReadAsFactor(Value tile) {
  return isFactorOnly(tile) &&
         llvm::all_of(tile.getUsers(), [](Operation *user) {
           return isDot(user) ||
                  (isFused(user) && isReadAsFactor(user->getResult(0)));
         });
}

StridedMatrix Emitter::getFactor(Value tile) {
  if (auto known = factors.find(tile); known != factors.end())
    return known->second;
  auto transpose = tile.getDefiningOp<linalg::TransposeOp>();
  if (!transpose || !isFused(transpose) || !isFactorOnly(tile))
    return {materialize(tile).data, index(getShape(tile).back()), index(1)};
  StridedMatrix source = getFactor(transpose.getInput());
  if (transpose.getPermutation()[0] != 0)
    std::swap(source.rowStride, source.columnStride);
  return source;
}

static bool isLoadedInPlace(Value factor) {
  if (auto transpose = factor.getDefiningOp<linalg::TransposeOp>())
    return isLoadedInPlace(transpose.getInput());
  return factor.getDefiningOp<tile::LoadOp>() && isRecomputed(factor) &&
         isReadAsFactor(factor);
}

Operation *Emitter::findLastSharing(Block &body) {
  Operation *last = nullptr;
  body.walk([&](Operation *op) {
    if (op->hasAttr(kRoutineAttr) &&
        llvm::any_of(op->getOperands().take_front(2), isLoadedInPlace))
      last = op;
  });
  for (Operation *op = last; op;
       op = op->getParentOfType<LoopLikeOpInterface>())
    last = op;
  return last;
}

void Emitter::forgetPackedAt(Operation *op) {
  // A `tile.store` names its own window.
  if (lastSharing && !isa<tile::StoreOp>(op) &&
      (isWrite(op) || isSynchronizing(op)))
    callRuntime(b, "forget_packed", toPointer(b, index(0)));
}

void Emitter::callDot(Operation *op, StringRef routine) {
  StridedMatrix lhs = getFactor(op->getOperand(0)),
                rhs = getFactor(op->getOperand(1));
  Value accumulator = op->getOperand(2);
  View result = define(op->getResult(0)), addend = views.lookup(accumulator);
  if (matchPattern(accumulator, m_PosZeroFloat()) ||
      matchPattern(accumulator, m_Zero()))
    addend.data = LLVM::ZeroOp::create(b, result.data.getType());
  else if (!addend.isWhole())
    fill(addend = result, accumulator);
  ArrayRef<int64_t> shape = result.type.getShape();
  int64_t rows = shape.end()[-2], columns = shape.back(),
          depth = getShape(op->getOperand(0)).back(),
          bytes = getElementBytes(op->getOperand(0).getType());
  int64_t packedLine = depth * bytes * (routine.contains("widened") ? 2 : 1);
  View workspace =
      View::allocate(b, RankedTensorType::get(llvm::alignTo(rows * packedLine,
                                                            kScratchAlignment) +
                                                  kPanelColumns * packedLine,
                                              b.getI8Type()));
  remarkDone(op->getLoc(), "dot",
             "the dot calls the runtime's routine " + routine);

  auto toWord = [&](Value pointer) {
    return Expr(b, LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer));
  };
  forEachPoint(shape.drop_back(2), 1, [&](const Point &batch) {
    Expr number = batch.indices.empty() ? index(0) : Expr(b, batch.indices[0]);
    Values words;
    for (auto [factor, size] : {std::pair(lhs, rows), std::pair(rhs, columns)})
      words.append({toWord(factor.data) + number * (size * depth * bytes),
                    factor.rowStride, factor.columnStride,
                    factor.advance ? factor.advance : index(0)});
    Expr offset = number * (rows * columns * getElementBytes(result.type));
    bool isZero = addend.data.getDefiningOp<LLVM::ZeroOp>();
    words.append({isZero ? index(0) : toWord(addend.data) + offset,
                  toWord(result.data) + offset, toWord(workspace.data),
                  index(rows), index(columns), index(depth)});
    Values arguments{createRecord(b, words)};
    bool isShared = lastSharing && (lhs.isInPlace || rhs.isInPlace);
    if (isShared)
      for (Value isInPlace : {lhs.isInPlace, rhs.isInPlace})
        arguments.push_back(Expr(b, isInPlace ? isInPlace : boolean(b, false))
                                .select(index(++sites), index(0)));
    // The buffers follow, so that the memory's planner sees them in use.
    arguments.append(
        {lhs.data, rhs.data, addend.data, result.data, workspace.data});
    callRuntime(b, (isShared ? "dot_shared_" : "dot_") + routine, arguments);
  });
}

} // namespace flagtree::cpu
