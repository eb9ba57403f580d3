// `flagtree_acme._native`.

#include "flagtree/Python/Compiler.h"

PYBIND11_MODULE(_native, module) { flagtree::bindLowering(module, "lower"); }
