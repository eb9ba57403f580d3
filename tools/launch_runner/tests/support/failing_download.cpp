// Preloaded into the runner: only the first download succeeds.

#include "rhino_launch_buffer.h"

uint32_t rhino_lkn::CopyFromDevice(LocalSPM_t &, HostDDR_t &) {
  static uint32_t calls = 0;
  return calls++;
}
