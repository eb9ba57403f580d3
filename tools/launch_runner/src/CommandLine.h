// The launch that the command line and the environment ask for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace runner {
struct Buffer {
  bool isInput, isOutput, inDdr;
  size_t bytes;
  std::string path;

  /// Whole scratchpad banks, and at least one.
  size_t allocatedBytes() const {
    return bytes == 0 ? 256 : (bytes + 255) / 256 * 256;
  }
};

struct Scalar {
  uint32_t bits;
  int slotCount;
};

struct Argument {
  std::variant<Buffer, Scalar> value;
  /// The first of its 16-bit parameter registers.
  int slot;
};

struct Request {
  std::string program, kernel;
  std::vector<uint16_t> grid = {1, 1, 1};
  std::vector<Argument> arguments;
  bool isRawProgram = false;
  std::optional<uint8_t> warpCount;
};

extern const char kUsage[];

/// Throws a Failure for whatever is wrong without a look at files or device.
Request parseCommandLine(const std::vector<std::string> &words);
} // namespace runner
