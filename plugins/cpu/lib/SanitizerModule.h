#ifndef FLAGTREE_CPU_SANITIZERMODULE_H
#define FLAGTREE_CPU_SANITIZERMODULE_H

#include <pybind11/pybind11.h>

namespace flagtree::cpu {

/// Adds the class `Monitor`.
void bindMonitor(pybind11::module_ &module);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SANITIZERMODULE_H
