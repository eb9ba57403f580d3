#ifndef FLAGTREE_NVIDIA_PASSES_ACCESSWIDTH_H
#define FLAGTREE_NVIDIA_PASSES_ACCESSWIDTH_H

#include "flagtree/Analysis/Access.h"

namespace flagtree::nvidia {

/// Estimates whether Triton would give each of `threads` threads wider accesses
/// through `pointers` if they had no `mask`. Only speed depends on the answer.
bool isNarrowedByMask(AccessAnalysis &analysis, mlir::Value pointers,
                      mlir::Value mask, int64_t threads);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PASSES_ACCESSWIDTH_H
