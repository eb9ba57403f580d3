#include "Passes/Passes.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Plugin.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"

namespace flagtree::cpu {
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace flagtree::cpu

void flagtree::registerPlugin(mlir::DialectRegistry &registry) {
  registerLowering(registry);
  cpu::registerPasses();
  registry.insert<mlir::vector::VectorDialect>();
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
}
