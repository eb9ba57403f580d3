#ifndef FLAGTREE_RPU_DIALECT_LAYER0_H
#define FLAGTREE_RPU_DIALECT_LAYER0_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Layer0Dialect.h.inc"
#include "Layer0Enums.h.inc"
#define GET_OP_CLASSES
#include "Layer0Ops.h.inc"

namespace flagtree::rpu {

/// How many threads a block has, and how many lanes a vector.
constexpr int64_t kSide = 16;
constexpr int kSideBits = 4;

/// On a kernel whose places are all numbers: how many vectors it takes.
constexpr llvm::StringLiteral kVectorsAttr = "rpu.vectors";

/// The `.rc` source of a module whose integers are all `i32` or `i1`. Reports
/// an error for what Layer0 has no form for.
std::string printSource(mlir::ModuleOp module);

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_DIALECT_LAYER0_H
