// The model's rhino-launch-kernel: buffers and copies. Status 0 is success.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace rpu_model {
class Allocation;
} // namespace rpu_model

namespace rhino_lkn {
enum MemFlag { read_write };
enum MemStride { kStride32B, kStride256B };

class HostDDR_t;

/// Part of core 0's scratchpad. Throws if that has no room.
class LocalSPM_t {
public:
  LocalSPM_t(size_t bytes, MemFlag, MemStride, uint64_t alignment, int core);
  ~LocalSPM_t();
  uint64_t get_rpu_addr() const;

private:
  friend uint32_t CopyToDevice(LocalSPM_t &, HostDDR_t &);
  friend uint32_t CopyFromDevice(LocalSPM_t &, HostDDR_t &);
  std::unique_ptr<rpu_model::Allocation> memory;
};

/// DDR behind a cached mapping: each side sees the other's writes only after
/// flush(). The mapping is null if DDR has no room.
class HostDDR_t {
public:
  HostDDR_t(size_t bytes, MemFlag, MemStride, uint64_t alignment);
  ~HostDDR_t();
  void *get_cpu_ptr();
  uint64_t get_rpu_addr() const;
  uint32_t flush();

private:
  friend uint32_t CopyToDevice(LocalSPM_t &, HostDDR_t &);
  friend uint32_t CopyFromDevice(LocalSPM_t &, HostDDR_t &);
  std::unique_ptr<rpu_model::Allocation> memory;
  std::vector<uint16_t> cache;
};

uint32_t CopyToDevice(LocalSPM_t &spm, HostDDR_t &ddr);
uint32_t CopyFromDevice(LocalSPM_t &spm, HostDDR_t &ddr);
} // namespace rhino_lkn
