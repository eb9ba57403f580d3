// The model's rhino-launch-kernel: launching, on core 0.
#pragma once

#include "rhino_launch_kernel.h"

#include <vector>

namespace rhino_lkn {
class Queue_t {
public:
  explicit Queue_t(int /*coreCount*/) {}
  void set_warp_num(uint8_t count) { warpCount = count; }
  /// Returns when the grid has run. A fault is described on standard error.
  uint32_t enqueu_kernel(Kernel_t &kernel, const std::vector<uint16_t> &grid,
                         const std::vector<uint8_t> &cores);

private:
  uint8_t warpCount = 8;
};
} // namespace rhino_lkn
