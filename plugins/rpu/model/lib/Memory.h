// The scratchpad and DDR, as the buffers that are allocated in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rpu_model {
enum class Space { Scratchpad, Ddr };

/// Who is using two bytes of memory.
struct Users {
  /// The threads with a load or a store of them that is not yet fenced.
  uint16_t loading = 0, storing = 0;
  /// The serial number of the block that wrote them last.
  uint32_t writer = 0;
};

/// Buffers get addresses far apart, so that running off one meets no other.
class Allocation {
public:
  static bool fits(Space space, size_t bytes);
  /// The buffer that holds `address`, or null.
  static Allocation *find(Space space, int64_t address);

  Allocation(Space space, size_t bytes);
  ~Allocation();
  Allocation(const Allocation &) = delete;
  Allocation &operator=(const Allocation &) = delete;

  int64_t end() const { return address + 2 * int64_t(words.size()); }

  const Space space;
  int64_t address;
  std::vector<uint16_t> words;
  /// Empty until a kernel touches the buffer.
  std::vector<Users> users;
  bool writtenByDevice = false;
};
} // namespace rpu_model
