#ifndef FLAGTREE_NVIDIA_RUNTIME_TENSORMAPS_H
#define FLAGTREE_NVIDIA_RUNTIME_TENSORMAPS_H

#include "Plan/Plan.h"
#include "Runtime/Cuda.h"

namespace flagtree::nvidia {

/// The tensor map that `flagtree-nvidia-use-tensor-maps` loads through, unless
/// the driver refuses it. Each size and stride is within the documented limits.
/// But the dimensions overlap, like those of Triton's ragged descriptors, where
/// the documentation has each include the one before.
std::optional<TensorMap> encodeWindow(const WindowLayout &layout,
                                      uint64_t address, uint64_t rowBytes);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_RUNTIME_TENSORMAPS_H
