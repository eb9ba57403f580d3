#ifndef FLAGTREE_VENDOR_PASSES_PASSES_H
#define FLAGTREE_VENDOR_PASSES_PASSES_H

#include "flagtree/Transforms/Passes.h"

#include "ChipDialect.h.inc"
#define GET_OP_CLASSES
#include "ChipOps.h.inc"

namespace flagtree::vendor {

#define GEN_PASS_DECL
#include "Passes.h.inc"

} // namespace flagtree::vendor

#endif // FLAGTREE_VENDOR_PASSES_PASSES_H
