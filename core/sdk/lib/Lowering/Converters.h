// The converters behind `flagtree-convert-to-tiles`, one for each family of
// operations. By then pointers are `i64`. A converter emits the replacement
// and returns its results, or returns nothing if `op` is not one that it takes.

#ifndef FLAGTREE_LOWERING_CONVERTERS_H
#define FLAGTREE_LOWERING_CONVERTERS_H

#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Types.h"

#include "llvm/ADT/TypeSwitch.h"

namespace flagtree {

using Converted = std::optional<Values>;
using OpSwitch = llvm::TypeSwitch<mlir::Operation *, Converted>;

Converted convertElementwise(mlir::ImplicitLocOpBuilder &b,
                             mlir::Operation *op);
Converted convertLibdevice(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op);
Converted convertEffect(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op);
Converted convertReduction(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op);
Converted convertShape(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op);

/// `mask`, or where there is none, one that holds on all of `masked`.
mlir::Value getMaskOrTrue(mlir::ImplicitLocOpBuilder &b, mlir::Value mask,
                          mlir::Value masked);

} // namespace flagtree

#endif // FLAGTREE_LOWERING_CONVERTERS_H
