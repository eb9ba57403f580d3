#include "flagtree/Transforms/Passes.h"

using namespace flagtree;

namespace {
#define GEN_PASS_REGISTRATION
#include "flagtree/Transforms/Passes.h.inc"
} // namespace

void flagtree::registerTransforms() { registerPasses(); }
