// Tells `flagtree explain` what became of a load or a store of a tile.

#ifndef FLAGTREE_LOWERING_ACCESSREMARKS_H
#define FLAGTREE_LOWERING_ACCESSREMARKS_H

#include "flagtree/Analysis/Access.h"

namespace flagtree {

/// `access` stays a gather or a scatter.
void remarkUnstructured(mlir::Operation *access, const llvm::Twine &why,
                        const llvm::Twine &advice = "");

/// `analysis` has found no description of `tile`, the pointers or the mask of
/// `access`. Names the operation at which it stopped.
void remarkUndescribed(mlir::Operation *access, AccessAnalysis &analysis,
                       mlir::Value tile);

/// `analysis` has described `access`, which is a window where `guard` holds.
void remarkGuard(mlir::Operation *access, AccessAnalysis &analysis,
                 mlir::Value mask, Expr guard);

} // namespace flagtree

#endif // FLAGTREE_LOWERING_ACCESSREMARKS_H
