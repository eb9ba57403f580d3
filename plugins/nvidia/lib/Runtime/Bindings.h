// The parts of `flagtree_nvidia._native` that load and launch kernels.

#ifndef FLAGTREE_NVIDIA_RUNTIME_BINDINGS_H
#define FLAGTREE_NVIDIA_RUNTIME_BINDINGS_H

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace flagtree::nvidia {

void bindCubins(pybind11::module_ &module);
void bindDevices(pybind11::module_ &module);
void bindKernels(pybind11::module_ &module);
void bindLaunchers(pybind11::module_ &module);
void bindTensorMaps(pybind11::module_ &module);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_RUNTIME_BINDINGS_H
