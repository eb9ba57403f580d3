// The runtime's programs, kernels and queue.

#include "Warp.h"
#include "rhino_launch_queue.h"

#include <cstdio>
#include <dlfcn.h>
#include <stdexcept>
#include <sys/mman.h>
#include <unistd.h>

using namespace rhino_lkn;
using namespace rpu_model;

/// Calls `action`, and turns what it throws into a message and a status.
template <typename Action> static uint32_t statusOf(Action action) {
  try {
    action();
    return 0;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "rpu model: %s\n", error.what());
    return 1;
  }
}

static const Program *named(const Program *program, const std::string &name) {
  if (!program || name != program->name)
    throw std::runtime_error("the program has no kernel '" + name + "'");
  return program;
}

/// The shared object stays loaded for the life of the process.
static const Program *load(const std::string &path, const char *name) {
  // Without a slash, dlopen would search the library path.
  bool isBare = path.find('/') == std::string::npos;
  void *library = dlopen((isBare ? "./" + path : path).c_str(), RTLD_NOW);
  if (!library)
    throw std::runtime_error(dlerror());
  return named(static_cast<Program *>(dlsym(library, "rpu_model_program")),
               name);
}

int32_t Program_t::create_with_binary_file(const std::string &path,
                                           const char *name) {
  return statusOf([&] { program = load(path, name); });
}

Kernel_t::Kernel_t(Program_t &program, const char *name)
    : program(named(program.program, name)) {}

#if RHINO_LAUNCH_HAS_DEV_PROGRAM_API
Kernel_t::Kernel_t(const char *bytes, size_t size, const char *name) {
  // Left open, as dlopen would take another file of this path for the same.
  int file = memfd_create(name, MFD_CLOEXEC);
  if (file < 0 || write(file, bytes, size) != ssize_t(size))
    throw std::runtime_error("cannot hold the program in memory");
  program = load("/proc/self/fd/" + std::to_string(file), name);
}
#endif

void Kernel_t::reset_regs() { slots.clear(); }

uint32_t Kernel_t::set_regs(size_t slot, uint16_t value) {
  if (slot >= kParameterSlots)
    return 1;
  slots[slot] = value;
  return 0;
}

uint32_t Queue_t::enqueu_kernel(Kernel_t &kernel,
                                const std::vector<uint16_t> &grid,
                                const std::vector<uint8_t> &cores) {
  return statusOf([&] {
    if (grid.size() != 3 || cores != std::vector<uint8_t>{0})
      throw std::runtime_error("a launch takes three dimensions and core 0");
    const Program &program = *kernel.program;
    std::vector<uint16_t> slots;
    for (auto [slot, value] : kernel.slots)
      if (slot == slots.size())
        slots.push_back(value);
    if (slots.size() != size_t(program.slotCount))
      throw std::runtime_error(std::string(program.name) + " takes " +
                               std::to_string(program.slotCount) +
                               " parameter slots, and " +
                               std::to_string(slots.size()) + " are set");
    Warp warp(program, slots.data(), warpCount != 1);
    for (uint16_t z = 0; z < grid[2]; ++z)
      for (uint16_t y = 0; y < grid[1]; ++y)
        for (uint16_t x = 0; x < grid[0]; ++x)
          warp.run({x, y, z});
  });
}
