// Control flow keeps its scalars. Tiles cross it in buffers made beforehand.

#include "Loops/Emitter.h"
#include "Runtime/KernelABI.h"
#include "flagtree/Dialect/Tile/MemoryOrder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;

namespace flagtree::cpu {

SmallVector<View> Emitter::allocateFor(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) {
    return isTile(value) ? View::allocate(b, value.getType()) : View();
  });
}

Values Emitter::deliver(ValueRange values, ArrayRef<View> buffers) {
  Values passed;
  for (auto [value, buffer] : llvm::zip_equal(values, buffers)) {
    if (isTile(value))
      fill(buffer, value);
    else
      passed.push_back(scalar(value));
  }
  return passed;
}

void Emitter::receive(ValueRange values, ValueRange newScalars,
                      ArrayRef<View> buffers) {
  auto next = newScalars.begin();
  for (auto [value, buffer] : llvm::zip_equal(values, buffers)) {
    if (isTile(value))
      views[value] = buffer;
    else
      scalars.map(value, *next++);
  }
}

Values Emitter::emitInto(Block &block, ValueRange values,
                         ArrayRef<View> buffers) {
  // What this block makes can be made where it is wanted, saving a copy.
  for (auto [value, buffer] : llvm::zip_equal(values, buffers))
    if (isTile(value) && value.getParentBlock() == &block)
      setAside[value] = buffer;
  emitBlock(block);
  return deliver(values, buffers);
}

void Emitter::emitBranch(Operation *op) {
  SmallVector<View> buffers = allocateFor(op->getResults());
  OperationState state(op->getLoc(), op->getName(),
                       Value(scalar(op->getOperand(0))),
                       getScalarTypes(op->getResults()), op->getAttrs());
  for (size_t i = 0; i < op->getNumRegions(); ++i)
    state.addRegion();
  Operation *branch = b.create(state);
  for (auto [old, region] :
       llvm::zip_equal(op->getRegions(), branch->getRegions())) {
    if (old.empty())
      continue;
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&region);
    scf::YieldOp::create(
        b, emitInto(old.front(), old.front().back().getOperands(), buffers));
  }
  receive(op->getResults(), branch->getResults(), buffers);
}

/// Roughly the instructions of one iteration, leaving out inner loops.
static int64_t estimateWork(Operation *loop) {
  int64_t work = 1;
  loop->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != loop && isa<LoopLikeOpInterface>(op))
      return WalkResult::skip();
    int64_t elements = 1;
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      elements =
          std::max(elements, ShapedType::getNumElements(getShape(value)));
    work += isDot(op) ? elements * getShape(op->getOperand(0)).back() / 16
                      : elements;
    return WalkResult::advance();
  });
  return work;
}

void Emitter::checkIn(Operation *loop) {
  if (!workLeft) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(entry);
    workLeft =
        LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()),
                               b.getI64Type(), index(1));
    LLVM::StoreOp::create(b, index(kWorkBetweenChecks), workLeft);
  }
  Expr left = Expr(b, LLVM::LoadOp::create(b, b.getI64Type(), workLeft)) -
              estimateWork(loop);
  LLVM::StoreOp::create(b, left, workLeft);
  Value isDue = LLVM::ExpectOp::create(b, left < 0, boolean(b, false));
  createIf(b, isDue, [&] {
    LLVM::StoreOp::create(b, index(kWorkBetweenChecks), workLeft);
    cf::AssertOp::create(b, callRuntime(b, "keep_running", {}, b.getI1Type()),
                         "the launch has failed");
  });
}

void Emitter::emitWhile(scf::WhileOp loop) {
  // Each region reads one set of buffers and writes the other.
  SmallVector<View> entering = allocateFor(loop.getInits());
  SmallVector<View> leaving = allocateFor(loop.getResults());
  Values initial = deliver(loop.getInits(), entering);
  SmallVector<Type> types = getScalarTypes(loop.getResults());
  // A loop that may wait counts its rounds, in one more scalar.
  bool waits = mayWait(loop);
  if (waits) {
    initial.push_back(index(0));
    types.push_back(b.getI64Type());
  }
  auto copy = scf::WhileOp::create(b, types, initial, /*beforeBuilder=*/nullptr,
                                   /*afterBuilder=*/nullptr);
  b.setInsertionPointToEnd(copy.getBeforeBody());
  receive(loop.getBeforeArguments(), copy.getBeforeArguments(), entering);
  scf::ConditionOp condition = loop.getConditionOp();
  Values passed = emitInto(*loop.getBeforeBody(), condition.getArgs(), leaving);
  if (waits)
    passed.push_back(Expr(b, copy.getBeforeArguments().back()) + index(1));
  scf::ConditionOp::create(b, scalar(condition.getCondition()), passed);

  b.setInsertionPointToEnd(copy.getAfterBody());
  checkIn(loop);
  receive(loop.getAfterArguments(), copy.getAfterArguments(), leaving);
  passed =
      emitInto(*loop.getAfterBody(), loop.getYieldOp().getOperands(), entering);
  if (waits) {
    passed.push_back(copy.getAfterArguments().back());
    cf::AssertOp::create(
        b, callRuntime(b, "keep_waiting", passed.back(), b.getI1Type()),
        "the launch has failed");
  }
  scf::YieldOp::create(b, passed);

  b.setInsertionPointAfter(copy);
  receive(loop.getResults(), copy.getResults(), leaving);
}

void Emitter::emitFor(scf::ForOp loop) {
  // A carried tile has two buffers, whose pointers swap after each iteration,
  // so that any next value may depend on any current one.
  SmallVector<View> current = allocateFor(loop.getInitArgs()), next = current;
  Values initial = deliver(loop.getInitArgs(), current);
  size_t scalarCount = initial.size();
  SmallVector<size_t> swapping;
  for (auto [i, view] : llvm::enumerate(current)) {
    if (!view.data || plan.isUpdatedInPlace(loop, i))
      continue;
    swapping.push_back(i);
    initial.append({view.data, View::allocate(b, view.type).data});
  }
  auto takePointers = [&](ValueRange carried) {
    for (auto [pair, i] : llvm::enumerate(swapping)) {
      current[i].data = carried[scalarCount + 2 * pair];
      next[i].data = carried[scalarCount + 2 * pair + 1];
    }
  };
  auto copy = scf::ForOp::create(
      b, scalar(loop.getLowerBound()), scalar(loop.getUpperBound()),
      scalar(loop.getStep()), initial, nullptr, loop.getUnsignedCmp());
  copy.getBody()->clear();
  b.setInsertionPointToEnd(copy.getBody());
  checkIn(loop);
  scalars.map(loop.getInductionVar(), copy.getInductionVar());
  takePointers(copy.getRegionIterArgs());
  receive(loop.getRegionIterArgs(), copy.getRegionIterArgs(), current);
  Values passed = emitInto(*loop.getBody(), loop.getYieldedValues(), next);
  for (size_t i : swapping)
    passed.append({next[i].data, current[i].data});
  scf::YieldOp::create(b, passed);

  b.setInsertionPointAfter(copy);
  takePointers(copy.getResults());
  receive(loop.getResults(), copy.getResults(), current);
}

} // namespace flagtree::cpu
