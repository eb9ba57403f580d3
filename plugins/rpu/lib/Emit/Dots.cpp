// Dots. A sum that only other dots add to stays `f32`, and is updated in place.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {

OpOperand *getOnlyUse(Value value) {
  return value.hasOneUse() &&
                 value.user_begin()->getBlock() == value.getParentBlock()
             ? &*value.use_begin()
             : nullptr;
}

static Layout getSumLayout(Sizes shape) {
  return {Axis::along(shape, shape.size() - 2),
          Axis::along(shape, shape.size() - 1)};
}

/// Whether only dots add to `sum`. A loop carries no other tile as a value.
static bool staysWide(Value sum) {
  OpOperand *use = getOnlyUse(sum);
  return use &&
         (isa<scf::ForOp, scf::YieldOp>(use->getOwner()) ||
          (isDot(use->getOwner()) && use->getOperandNumber() == kSumOperand));
}

void Emitter::emitFor(scf::ForOp loop) {
  auto sums = llvm::filter_to_vector(loop.getResults(), isTile);
  for (OpResult sum : sums) {
    Value initial = loop.getTiedLoopInit(sum)->get();
    Sizes shape = getShape(sum);
    Stored target =
        stored.lookup(initial).isWide
            ? stored[initial]
            : Stored::allocate(b, shape, getSumLayout(shape), /*isWide=*/true);
    write(target, initial);
    stored[sum] = target;
    stored[loop.getTiedLoopRegionIterArg(sum)] = target;
  }
  emitControlFlow(loop);
  for (OpResult sum : sums) {
    if (staysWide(sum))
      continue;
    Stored narrow = Stored::allocate(b, getShape(sum), stored[sum].layout);
    convert(narrow, sum);
    stored[sum] = narrow;
  }
}

void Emitter::beginSum(const Stored &target, Value to, Value seed,
                       const Fragment &part) {
  bool isWide = stored.lookup(seed).isWide;
  Value vector = isWide ? stored[seed].locate(b, part.origin)
                 : matchPattern(seed, m_PosZeroFloat())
                     ? Value()
                     : getPlace(b, evaluate(seed, part));
  BeginSumOp::create(b, to, vector, isWide, target.isWide, 0);
}

void Emitter::convert(const Stored &target, Value tile) {
  Value zeros = getPlace(b, f16(b, 0));
  forEachFragment(b, target.shape, target.layout, [&](const Fragment &part) {
    Value to = target.locate(b, part.origin);
    beginSum(target, to, tile, part);
    MultiplyOp::create(b, to, zeros, zeros, target.isWide);
  });
}

void Emitter::emitDot(Operation *dot) {
  Value result = dot->getResult(0), seed = dot->getOperand(kSumOperand);
  if (!isFloat(result))
    return (void)refuse(dot, "the RPU's matrix unit only multiplies floats");
  Sizes shape = getShape(result);
  bool isWide = staysWide(result);
  remarkDone(dot->getLoc(), "matrix unit",
             Twine("the dot accumulates in fp32, and ") +
                 (isWide ? "its sum stays fp32 for the next one"
                         : "is then rounded to fp16"));
  Stored target = isWide && stored.lookup(seed).isWide
                      ? stored[seed]
                      : Stored::allocate(b, shape, getSumLayout(shape), isWide);
  int rows = shape.size() - 2, columns = rows + 1;
  Sizes lhsShape = getShape(dot->getOperand(0));
  int64_t step = std::min(lhsShape[columns], kSide);

  forEachFragment(b, shape, target.layout, [&](const Fragment &part) {
    Value to = target.locate(b, part.origin);
    beginSum(target, to, seed, part);
    createLoop(i32(b, 0), i32(b, lhsShape[columns]), step, [&](Expr depth) {
      // Both operands have the depth on their lanes.
      auto readOperand = [&](unsigned side, Axis threads, int depthDim) {
        Value operand = dot->getOperand(side);
        Fragment source{{threads, Axis::along(getShape(operand), depthDim)},
                        part.origin};
        source.origin[depthDim] = depth;
        return keepLanes(b, evaluate(operand, source), step);
      };
      Value lhs = readOperand(0, part.threads, columns),
            rhs = readOperand(1, part.lanes, rows);
      MultiplyOp::create(b, to, lhs, rhs, isWide);
    });
  });
  stored[result] = target;
}

} // namespace flagtree::rpu
