#include "flagtree/Analysis/Access.h"
#include "flagtree/Lowering/Passes.h"

namespace flagtree {
#define GEN_PASS_DEF_SCALARIZEADVANCE
#include "flagtree/Lowering/Passes.h.inc"

namespace {
struct ScalarizeAdvance : impl::ScalarizeAdvanceBase<ScalarizeAdvance> {
  void runOnOperation() override { scalarizeAdvances(getOperation()); }
};
} // namespace
} // namespace flagtree
