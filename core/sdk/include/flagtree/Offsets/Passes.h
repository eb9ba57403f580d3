#ifndef FLAGTREE_OFFSETS_PASSES_H
#define FLAGTREE_OFFSETS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace flagtree {

#define GEN_PASS_DECL
#include "flagtree/Offsets/Passes.h.inc"

/// `registerLowering` calls this.
void registerOffsetPasses();

} // namespace flagtree

#endif // FLAGTREE_OFFSETS_PASSES_H
