// Each thread keeps the factors that its dots have packed during a launch, as
// neighbouring programs load the same ones.
//
// Programs are unordered unless they synchronise, so a load may give what
// memory held at any earlier time of the launch. That ends where its own
// program writes there or synchronises, and so calls `forgetPacked`.

#ifndef FLAGTREE_CPU_RUNTIME_PACKEDFACTORS_H
#define FLAGTREE_CPU_RUNTIME_PACKEDFACTORS_H

#include "Runtime/KernelABI.h"

namespace flagtree::cpu {

struct Packed {
  /// Null if the factor is not worth keeping. Otherwise it lasts until the
  /// thread's next dot.
  char *data;
  /// If not, the caller must pack the factor there.
  bool isFilled;
};

/// Finds room for a factor that takes `packedBytes`. `site` is from `Sites`.
Packed findPacked(int64_t site, const Factor &factor, int64_t rows,
                  int64_t columns, int64_t elementBytes, int64_t packedBytes);

/// Tells this thread which launch its next programs belong to. With 0, it keeps
/// nothing.
void packFor(uint64_t launch);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_PACKEDFACTORS_H
