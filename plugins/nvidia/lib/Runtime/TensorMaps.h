#ifndef FLAGTREE_NVIDIA_RUNTIME_TENSORMAPS_H
#define FLAGTREE_NVIDIA_RUNTIME_TENSORMAPS_H

#include "Runtime/Cuda.h"

namespace flagtree::nvidia {

struct WindowLayout {
  int dataType, swizzle;
  uint64_t rows, columns;
  /// Triton copies a large tile in several parts.
  uint32_t partRows, partColumns;
};

/// The tensor map that `flagtree-nvidia-use-tensor-maps` loads through.
TensorMap encodeWindow(const WindowLayout &layout, uint64_t address,
                       uint64_t rowBytes);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_RUNTIME_TENSORMAPS_H
