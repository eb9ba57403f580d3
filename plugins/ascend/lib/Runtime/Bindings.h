#ifndef FLAGTREE_ASCEND_RUNTIME_BINDINGS_H
#define FLAGTREE_ASCEND_RUNTIME_BINDINGS_H

#include <pybind11/pybind11.h>

namespace flagtree::ascend {

void bindDevices(pybind11::module_ &module);
void bindLaunchers(pybind11::module_ &module);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_RUNTIME_BINDINGS_H
