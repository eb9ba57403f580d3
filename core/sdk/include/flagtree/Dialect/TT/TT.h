#ifndef FLAGTREE_DIALECT_TT_TT_H
#define FLAGTREE_DIALECT_TT_TT_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace flagtree::tt {

/// Triton's own limit on the number of elements in a tile.
constexpr int64_t kMaxTileElements = 1 << 20;

/// Whether `type` is a tensor that Triton could have made: without a layout,
/// with power-of-two dimensions and at most `kMaxTileElements` elements.
bool hasTileShape(mlir::Type type);

/// The type of a mask over `type`.
mlir::Type getMaskType(mlir::Type type);

/// The type that loading through `pointers` gives.
mlir::Type getLoadedType(mlir::Type pointers);

/// The distance in bytes between consecutive elements behind `pointers`.
int64_t getPointeeBytes(mlir::Type pointers);

/// Registers `tt` and every other dialect that appears in TTIR.
void registerTTIRDialects(mlir::DialectRegistry &registry);

} // namespace flagtree::tt

#include "flagtree/Dialect/TT/TTDialect.h.inc"
#include "flagtree/Dialect/TT/TTEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "flagtree/Dialect/TT/TTAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "flagtree/Dialect/TT/TTTypes.h.inc"
#define GET_OP_CLASSES
#include "flagtree/Dialect/TT/TTOps.h.inc"

#endif // FLAGTREE_DIALECT_TT_TT_H
