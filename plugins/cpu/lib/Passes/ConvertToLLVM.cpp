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

/// What follows a failed assertion may rely on it, so the program ends there.
static void returnOnFailure(Builder &b, cf::AssertOp check) {
  Block *before = check->getBlock();
  Block *after = before->splitBlock(check);
  Block *failed =
      b.createBlock(before->getParent(), before->getParent()->end());
  func::ReturnOp::create(b, createString(b, check.getMsg()));
  b.setInsertionPointToEnd(before);
  cf::CondBranchOp::create(b, check.getArg(), after, failed);
  check.erase();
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
