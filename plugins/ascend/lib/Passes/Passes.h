#ifndef FLAGTREE_ASCEND_PASSES_PASSES_H
#define FLAGTREE_ASCEND_PASSES_PASSES_H

#include "Dialect/Vendor.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace flagtree::ascend {

#define GEN_PASS_DECL
#include "Passes.h.inc"

/// Vector instructions work on aligned blocks of this many bytes.
constexpr int64_t kBlockBytes = 32;

/// A launch has at most this many blocks, and its lock a word for each.
constexpr int64_t kMaxBlocks = 64;

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_PASSES_PASSES_H
