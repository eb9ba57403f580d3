// Lines of a kernel that its author may want to hear of, recorded as facts.

#ifndef FLAGTREE_LOWERING_HAZARDS_H
#define FLAGTREE_LOWERING_HAZARDS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace flagtree {

/// Offsets that are computed in 32 bits from a program's index, a loop's, or
/// data.
void recordNarrowOffsets(mlir::func::FuncOp kernel);

/// Loads and stores of tiles that have not become windows.
void recordUnstructuredAccesses(mlir::func::FuncOp kernel);

} // namespace flagtree

#endif // FLAGTREE_LOWERING_HAZARDS_H
