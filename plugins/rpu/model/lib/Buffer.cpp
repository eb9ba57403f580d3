// The runtime's buffers and copies.

#include "Memory.h"
#include "rhino_launch_buffer.h"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

using namespace rhino_lkn;
using namespace rpu_model;

LocalSPM_t::LocalSPM_t(size_t bytes, MemFlag, MemStride, uint64_t, int core) {
  if (core != 0)
    throw std::runtime_error("the model has only core 0");
  if (!Allocation::fits(Space::Scratchpad, bytes))
    throw std::runtime_error("the scratchpad is full");
  memory = std::make_unique<Allocation>(Space::Scratchpad, bytes);
}

LocalSPM_t::~LocalSPM_t() = default;

uint64_t LocalSPM_t::get_rpu_addr() const { return memory->address; }

HostDDR_t::HostDDR_t(size_t bytes, MemFlag, MemStride, uint64_t) {
  if (!Allocation::fits(Space::Ddr, bytes))
    return;
  memory = std::make_unique<Allocation>(Space::Ddr, bytes);
  cache = memory->words;
}

HostDDR_t::~HostDDR_t() = default;

void *HostDDR_t::get_cpu_ptr() { return memory ? cache.data() : nullptr; }

uint64_t HostDDR_t::get_rpu_addr() const {
  return memory ? memory->address : 0;
}

uint32_t HostDDR_t::flush() {
  if (!memory)
    return 1;
  if (memory->writtenByDevice)
    std::copy(memory->words.begin(), memory->words.end(), cache.begin());
  else
    std::copy(cache.begin(), cache.end(), memory->words.begin());
  memory->writtenByDevice = false;
  return 0;
}

static uint32_t copy(const Allocation *from, Allocation *to) {
  if (!from || !to || from->words.size() != to->words.size() ||
      from->words.size() % 8) {
    std::fputs("rpu model: a copy needs two buffers of one size, which is a "
               "multiple of 16 bytes\n",
               stderr);
    return 1;
  }
  to->words = from->words;
  to->writtenByDevice = true;
  return 0;
}

uint32_t rhino_lkn::CopyToDevice(LocalSPM_t &spm, HostDDR_t &ddr) {
  return copy(ddr.memory.get(), spm.memory.get());
}

uint32_t rhino_lkn::CopyFromDevice(LocalSPM_t &spm, HostDDR_t &ddr) {
  return copy(spm.memory.get(), ddr.memory.get());
}
