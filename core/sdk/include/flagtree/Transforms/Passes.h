#ifndef FLAGTREE_TRANSFORMS_PASSES_H
#define FLAGTREE_TRANSFORMS_PASSES_H

#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

namespace flagtree {

#define GEN_PASS_DECL
#include "flagtree/Transforms/Passes.h.inc"

/// `registerLowering` calls this.
void registerTransforms();

} // namespace flagtree

#endif // FLAGTREE_TRANSFORMS_PASSES_H
