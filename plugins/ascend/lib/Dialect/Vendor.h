#ifndef FLAGTREE_ASCEND_DIALECT_VENDOR_H
#define FLAGTREE_ASCEND_DIALECT_VENDOR_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#define GET_OP_CLASSES
#include "VendorOps.h.inc"

namespace flagtree::ascend {

/// On a `linalg.generic` that updates global memory: the kind of atomic.
constexpr llvm::StringLiteral kAtomicAttr = "GenericAtomicRMW";
/// On a `memref.load`: it bypasses the core's data cache, which is not
/// coherent with copies or with other cores.
constexpr llvm::StringLiteral kUncachedAttr = "disableDCache";

void registerVendorDialects(mlir::DialectRegistry &registry);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_DIALECT_VENDOR_H
