#ifndef FLAGTREE_NVIDIA_PASSES_PASSES_H
#define FLAGTREE_NVIDIA_PASSES_PASSES_H

#include "Analysis/Schedules.h"
#include "Plan/LaunchPlan.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Remarks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/FormatVariadic.h"

namespace flagtree::nvidia {

#define GEN_PASS_DECL
#include "Passes.h.inc"

/// Whether `prepare-schedule` has found that `specialize-warps` should run.
inline bool isSchedulable(mlir::Operation *kernel) {
  return getFact(kernel, "schedulable") != nullptr;
}

inline mlir::ValueRange createAssembly(mlir::ImplicitLocOpBuilder &b,
                                       mlir::TypeRange results,
                                       llvm::StringRef text,
                                       llvm::StringRef constraints, bool isPure,
                                       mlir::ValueRange operands) {
  auto op = tt::InlineAsmOp::create(b, results, text, operands);
  op->setAttr("constraints", b.getStringAttr(constraints));
  op->setAttr("packed_element", b.getI32IntegerAttr(1));
  op->setAttr("pure", b.getBoolAttr(isPure));
  return op->getResults();
}

/// Creates inline PTX whose result is an `i32`.
inline mlir::Value createAssembly(mlir::ImplicitLocOpBuilder &b,
                                  llvm::StringRef text,
                                  llvm::StringRef constraints, bool isPure,
                                  mlir::ValueRange operands = {}) {
  return createAssembly(b, b.getI32Type(), text, constraints, isPure,
                        operands)[0];
}

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PASSES_PASSES_H
