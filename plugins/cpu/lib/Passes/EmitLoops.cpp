#include "Emit/Emitter.h"
#include "Runtime/KernelABI.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_EMITLOOPS
#include "Passes.h.inc"

/// Emits the function that `KernelFunction` declares.
static LogicalResult emitEntry(func::FuncOp kernel, Machine machine) {
  Builder b(kernel.getLoc(), kernel);
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  SmallVector<Type> inputs(2, pointer);
  inputs.append(tile::kGridArguments, b.getI32Type());
  kernel->getParentOp()->setAttr(kKernelNameAttr, kernel.getSymNameAttr());
  kernel.setName("replaced");
  auto entry = func::FuncOp::create(b, kKernelSymbol,
                                    b.getFunctionType(inputs, pointer));
  b.setInsertionPointToStart(entry.addEntryBlock());

  Values arguments;
  for (auto [slot, type] : llvm::enumerate(
           kernel.getArgumentTypes().drop_back(tile::kGridArguments))) {
    Value address =
        LLVM::GEPOp::create(b, pointer, b.getI64Type(), entry.getArgument(0),
                            ArrayRef<LLVM::GEPArg>(int32_t(slot)));
    arguments.push_back(loadFrom(b, address, type));
  }
  llvm::append_range(arguments,
                     entry.getArguments().take_back(tile::kGridArguments));
  if (failed(Emitter(b, machine).emitKernel(kernel.front(), arguments)))
    return failure();
  func::ReturnOp::create(b, LLVM::ZeroOp::create(b, pointer).getResult());
  kernel.erase();
  return success();
}

static bool isKernel(func::FuncOp function) {
  return function.getBody().hasOneBlock() &&
         function.getNumArguments() >= tile::kGridArguments &&
         llvm::all_of(function.getArgumentTypes(), [](Type type) {
           return type.isIntOrFloat() && getElementBits(type) <= 64;
         });
}

namespace {
struct EmitLoops : impl::EmitLoopsBase<EmitLoops> {
  using Base::Base;

  void runOnOperation() override {
    Block *body = getOperation().getBody();
    auto kernel = llvm::hasSingleElement(*body)
                      ? dyn_cast<func::FuncOp>(body->front())
                      : func::FuncOp();
    if (!kernel || !isKernel(kernel)) {
      getOperation().emitError(
          "expected one kernel, which takes scalars and pointers");
      return signalPassFailure();
    }
    if (failed(emitEntry(kernel, {vectorBytes, registers})))
      signalPassFailure();
  }
};
} // namespace
} // namespace flagtree::cpu
