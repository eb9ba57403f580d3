// Rewrites of tile IR for chips that lack some floats of 8 or 16 bits.

#ifndef FLAGTREE_LOWERING_NARROWFLOATS_H
#define FLAGTREE_LOWERING_NARROWFLOATS_H

#include "flagtree/Support/Builders.h"

namespace flagtree {

using TypePredicate = llvm::function_ref<bool(mlir::Type)>;

bool isNarrowFloat(mlir::Type type);

/// Makes `op` take and give `f32` wherever it had a narrow float.
void computeInF32(Builder &b, mlir::Operation *op);

/// Whether `op` is elementwise, and does more than move or convert.
bool isArithmetic(mlir::Operation *op);

/// Turns the floats for which `isHeld` holds into integers of their width. By
/// then they must only be moved and converted. Conversions are expanded to
/// integer arithmetic, but for those of an `isNative` type that round to even.
void holdFloatsAsBits(mlir::Operation *root, TypePredicate isHeld,
                      TypePredicate isNative);

} // namespace flagtree

#endif // FLAGTREE_LOWERING_NARROWFLOATS_H
