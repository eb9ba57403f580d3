// From the LLVM dialect to object code. Failures throw `std::runtime_error`.

#ifndef FLAGTREE_CPU_CODEGEN_H
#define FLAGTREE_CPU_CODEGEN_H

#include <string>

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace flagtree::cpu {

/// Optimised LLVM IR for `processor`: a machine, a slash, and LLVM's name for
/// it.
std::string translateToLLVMIR(mlir::ModuleOp module,
                              const std::string &processor);

/// An object file, or the same code as assembly.
std::string generateCode(const std::string &llvmIR,
                         const std::string &processor, bool asAssembly);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_CODEGEN_H
