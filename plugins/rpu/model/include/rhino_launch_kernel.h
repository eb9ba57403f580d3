// The model's rhino-launch-kernel: a kernel and its parameter registers.
#pragma once

#include "rhino_launch_program.h"

#include <cstddef>
#include <map>

// Defined as 0, the headers stand for a release SDK.
#ifndef RHINO_LAUNCH_HAS_DEV_PROGRAM_API
#define RHINO_LAUNCH_HAS_DEV_PROGRAM_API 1
#endif

namespace rhino_lkn {
class Kernel_t {
public:
  Kernel_t(Program_t &program, const char *name);
#if RHINO_LAUNCH_HAS_DEV_PROGRAM_API
  /// Takes the bytes of the shared object. Throws if they are not one.
  Kernel_t(const char *bytes, size_t size, const char *name);
#endif
  void reset_regs();
  uint32_t set_regs(size_t slot, uint16_t value);

private:
  friend class Queue_t;
  const rpu_model::Program *program;
  std::map<size_t, uint16_t> slots;
};
} // namespace rhino_lkn
