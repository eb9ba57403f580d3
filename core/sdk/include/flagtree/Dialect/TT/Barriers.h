// `tl.debug_barrier()` is `gpu.barrier` up to Triton 3.6, and then
// `ttg.barrier all`. TTIR uses nothing else of either dialect.

#ifndef FLAGTREE_DIALECT_TT_BARRIERS_H
#define FLAGTREE_DIALECT_TT_BARRIERS_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/Operation.h"

namespace flagtree::tt {

bool isBarrier(mlir::Operation *op);

void registerBarrierDialects(mlir::DialectRegistry &registry);

} // namespace flagtree::tt

#endif // FLAGTREE_DIALECT_TT_BARRIERS_H
