#include "Passes/Passes.h"
#include "Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_CONVERTTOLLVM
#include "Passes.h.inc"

/// Unless `holds`, leaves the function just before `next`, with `getMessage()`.
static void returnUnless(Builder &b, Value holds, Operation *next,
                         function_ref<Value()> getMessage) {
  Block *before = next->getBlock();
  Block *after = before->splitBlock(next);
  Block *failed =
      b.createBlock(before->getParent(), before->getParent()->end());
  Values results{getMessage()};
  for (Type type :
       next->getParentOfType<func::FuncOp>().getResultTypes().drop_front())
    results.push_back(LLVM::PoisonOp::create(b, type));
  func::ReturnOp::create(b, results);
  b.setInsertionPointToEnd(before);
  cf::CondBranchOp::create(b, holds, after, failed);
}

/// What follows a failed assertion may rely on it, so the program ends there.
static void returnOnFailure(Builder &b, cf::AssertOp check) {
  returnUnless(b, check.getArg(), check,
               [&] { return createString(b, check.getMsg()); });
  check.erase();
}

/// A part of the kernel returns a failed assertion's message first.
static void passOnFailure(Builder &b, func::CallOp call) {
  Operation *next = call->getNextNode();
  b.setInsertionPoint(next);
  Value message = call.getResult(0);
  Value isNull =
      LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq, message,
                           LLVM::ZeroOp::create(b, message.getType()));
  returnUnless(b, isNull, next, [&] { return message; });
}

namespace {
struct ConvertToLLVM : impl::ConvertToLLVMBase<ConvertToLLVM> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    module->setAttr(kProcessorAttr, StringAttr::get(&getContext(), processor));
    OpPassManager branches(ModuleOp::getOperationName());
    branches.addPass(createSCFToControlFlowPass());
    if (failed(runPipeline(branches, module)))
      return signalPassFailure();
    rewriteEach<cf::AssertOp>(module, returnOnFailure);
    rewriteEach<func::CallOp>(module, passOnFailure);

    LLVMTypeConverter types(&getContext());
    RewritePatternSet patterns(&getContext());
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);
    populateFuncToLLVMConversionPatterns(types, patterns);
    populateMathToLLVMConversionPatterns(types, patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);
    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    if (failed(applyFullConversion(module, target, std::move(patterns))))
      return signalPassFailure();

    SmallVector<UnrealizedConversionCastOp> casts;
    module.walk(
        [&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
    reconcileUnrealizedCasts(casts);
  }
};
} // namespace
} // namespace flagtree::cpu
