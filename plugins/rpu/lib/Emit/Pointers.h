#ifndef FLAGTREE_RPU_EMIT_POINTERS_H
#define FLAGTREE_RPU_EMIT_POINTERS_H

#include "Passes/Passes.h"

namespace flagtree::rpu {

/// Layer0 addresses memory as a parameter and an offset. This gives the pointer
/// argument behind each access, or reports why there is none. Each address may
/// then be computed as if its argument were zero.
std::optional<llvm::DenseMap<mlir::Operation *, mlir::BlockArgument>>
findRoots(mlir::func::FuncOp kernel);

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_EMIT_POINTERS_H
