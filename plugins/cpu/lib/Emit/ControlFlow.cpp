// Loops tell the runtime that they go on, so that it can end them.

#include "Emit/Emitter.h"
#include "Runtime/KernelABI.h"
#include "flagtree/Dialect/Tile/MemoryOrder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;

namespace flagtree::cpu {

View Emitter::getCopy(Value buffer, Value copy) {
  View view = views.at(buffer);
  if (scalar(copy).isZero())
    return view;
  // `fill` knows a tile that is in its place by this very address.
  Value &data = copies[{buffer, copy}];
  if (!data) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(scalar(copy));
    Value offset = scalar(copy) *
                   (view.type.getNumElements() * getElementBytes(view.type));
    data = LLVM::GEPOp::create(b, view.data.getType(), b.getI8Type(), view.data,
                               offset);
  }
  view.data = data;
  return view;
}

Value Emitter::createVariable(int64_t initial) {
  Value variable;
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(entry);
    variable =
        LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()),
                               b.getI64Type(), index(1));
  }
  LLVM::StoreOp::create(b, index(initial), variable);
  return variable;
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
  if (mayWait(loop))
    iterations[loop] = createVariable(0);
  emitControlFlow(loop);
}

Values Emitter::emitRegion(Block &block) {
  Operation *parent = block.getParentOp();
  if (isa<LoopLikeOpInterface>(parent) && isa<scf::YieldOp>(block.back())) {
    checkIn(parent);
    if (Value variable = iterations.lookup(parent)) {
      Value count =
          Expr(b, LLVM::LoadOp::create(b, b.getI64Type(), variable)) + 1;
      LLVM::StoreOp::create(b, count, variable);
      cf::AssertOp::create(b,
                           callRuntime(b, "keep_waiting", count, b.getI1Type()),
                           "the launch has failed");
    }
  }
  return TileEmitter::emitRegion(block);
}

} // namespace flagtree::cpu
