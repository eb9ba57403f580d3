#ifndef FLAGTREE_CPU_PASSES_PASSES_H
#define FLAGTREE_CPU_PASSES_PASSES_H

#include "flagtree/Dialect/Tile/Tile.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace flagtree::cpu {

#define GEN_PASS_DECL
#include "Passes.h.inc"

/// On an `llvm.alloca`: it lasts until the program ends, whatever its uses are.
constexpr llvm::StringLiteral kLastingAttr = "flagtree.lasting";

/// On a dot: the routine of `Dots/Routines.h` that computes it.
constexpr llvm::StringLiteral kRoutineAttr = "flagtree.routine";

/// On an `scf.for` whose iterations are independent: how many of them are worth
/// handing to another thread.
constexpr llvm::StringLiteral kSharedAttr = "flagtree.shared";

/// On a module of the LLVM dialect: the processor that it is for.
constexpr llvm::StringLiteral kProcessorAttr = "flagtree.processor";

/// On a module: the name that the kernel has in Python.
constexpr llvm::StringLiteral kKernelNameAttr = "flagtree.kernel";

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_PASSES_PASSES_H
