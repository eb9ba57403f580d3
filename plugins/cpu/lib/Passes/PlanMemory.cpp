#include "Passes/Passes.h"
#include "Runtime/KernelABI.h"
#include "Support/Builders.h"
#include "flagtree/Support/Arena.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_PLANMEMORY
#include "Passes.h.inc"

static int64_t measure(Operation *op) {
  auto buffer = dyn_cast<LLVM::AllocaOp>(op);
  // Buffers are bytes. What else is there is a variable for a register.
  return buffer && buffer.getElemType().isInteger(8)
             ? llvm::alignTo(*getConstantIntValue(buffer.getArraySize()),
                             kScratchAlignment)
             : 0;
}

namespace {
struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<func::FuncOp>()) {
      // The arena sees a last use in each operand of the terminator.
      Operation *end = kernel.front().getTerminator();
      for (auto buffer : kernel.getOps<LLVM::AllocaOp>())
        if (buffer->hasAttr(kLastingAttr))
          end->insertOperands(end->getNumOperands(), buffer.getResult());
      Arena arena(kernel.front(), kScratchAlignment, measure, [](Value result) {
        return isa<LLVM::LLVMPointerType>(result.getType());
      });
      end->eraseOperands(kernel.getNumResults(),
                         end->getNumOperands() - kernel.getNumResults());
      Value scratch = kernel.getArgument(1);
      for (auto [buffer, offset] : arena.getOffsets()) {
        Builder b(buffer->getLoc(), buffer);
        Value start = Expr::constant(b, b.getI64Type(), offset);
        replaceOp(buffer,
                  LLVM::GEPOp::create(b, scratch.getType(), b.getI8Type(),
                                      scratch, ValueRange(start))
                      .getResult());
      }
      recordFact(kernel, "shared", arena.getSize());
    }
  }
};
} // namespace
} // namespace flagtree::cpu
