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

Operation *Emitter::findLastKeeping(Block &body) {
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
  if (lastKeeping && !isa<tile::StoreOp>(op) &&
      (isWrite(op) || isSynchronizing(op)))
    callRuntime(b, "forget_packed", toPointer(b, index(0)));
}

/// Each part packs the right factor again, so it needs some rows to repay that.
static constexpr int64_t kRowsInPart = 32;

/// The most threads that a dot has work for.
static int64_t countParts(int64_t rows, int64_t rhsBytes, StringRef routine) {
  // This is about two microseconds of work. AMX does eight times as much.
  constexpr int64_t kBytesInPart = 1 << 20, kMostParts = 8;
  int64_t work = rows * rhsBytes / (routine.starts_with("amx") ? 8 : 1);
  return rows % kRowsInPart ? 1
                            : std::clamp<int64_t>(std::min(work / kBytesInPart,
                                                           rows / kRowsInPart),
                                                  1, kMostParts);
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
  int64_t mostParts = countParts(rows, columns * packedLine, routine),
          panelBytes = kPanelColumns * packedLine;
  View workspace =
      View::allocate(b, RankedTensorType::get(llvm::alignTo(rows * packedLine,
                                                            kScratchAlignment) +
                                                  mostParts * panelBytes,
                                              b.getI8Type()));
  View records = View::allocate(
      b, RankedTensorType::get({mostParts, sizeof(Product) / sizeof(int64_t)},
                               b.getI64Type()));
  remarkDone(op->getLoc(), "dot",
             "the dot calls the runtime's routine " + routine);

  // Threads that have no program take some of the rows each.
  Expr height = index(rows), parts = index(1);
  if (mostParts > 1) {
    Expr sharers = Expr(b, callRuntime(b, "count_sharers", {}, b.getI64Type()))
                       .min(mostParts);
    height = ((sharers + (rows / kRowsInPart - 1)) / sharers) * kRowsInPart;
    parts = (height + (rows - 1)) / height;
  }
  // Another thread would not hear of this one's writes, so it keeps no factors.
  bool keepsFactors = lastKeeping && (lhs.isInPlace || rhs.isInPlace);
  Values ownSites;
  if (keepsFactors)
    for (Value isInPlace : {lhs.isInPlace, rhs.isInPlace})
      ownSites.push_back(
          (Expr(b, isInPlace ? isInPlace : boolean(b, false)) & (parts == 1))
              .select(index(++sites), index(0)));

  auto toWord = [&](Value pointer) {
    return Expr(b, LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer));
  };
  auto multiply = [&](Expr number, Expr part) {
    Expr row = part * height;
    Values words;
    for (auto [factor, skipped] :
         {std::pair(lhs, number * (rows * depth) + row * lhs.rowStride),
          std::pair(rhs, number * (columns * depth))})
      words.append({toWord(factor.data) + skipped * bytes, factor.rowStride,
                    factor.columnStride,
                    factor.advance ? factor.advance : index(0)});
    Expr offset =
        (number * rows + row) * (columns * getElementBytes(result.type));
    bool isZero = addend.data.getDefiningOp<LLVM::ZeroOp>();
    words.append({isZero ? index(0) : toWord(addend.data) + offset,
                  toWord(result.data) + offset,
                  toWord(workspace.data) + row * packedLine + part * panelBytes,
                  height.min(index(rows) - row), index(columns), index(depth)});
    for (auto [place, word] : llvm::enumerate(words))
      records.write(b, {{part, index(place)}, -1, 1}, word);
    Values arguments{
        toPointer(b, toWord(records.data) + part * int64_t(sizeof(Product)))};
    arguments.append(ownSites);
    // The buffers follow, so that the memory's planner sees them in use.
    arguments.append({lhs.data, rhs.data, addend.data, result.data,
                      workspace.data, records.data});
    callRuntime(b, (keepsFactors ? "dot_keeping_" : "dot_") + routine,
                arguments);
  };
  forEachPoint(shape.drop_back(2), 1, [&](const Point &batch) {
    createLoop(index(0), parts, 1, [&](Expr part) {
      markShared(part, 1);
      multiply(batch.indices.empty() ? index(0) : Expr(b, batch.indices[0]),
               part);
    });
  });
}

} // namespace flagtree::cpu
