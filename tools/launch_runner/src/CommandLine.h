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
  /// Otherwise the kernel reaches it only through views.
  bool isParameter = true;

  /// Whole scratchpad banks, and at least one.
  size_t allocatedBytes() const {
    return bytes == 0 ? 256 : (bytes + 255) / 256 * 256;
  }
};

struct Scalar {
  uint32_t bits;
  int slotCount;
};

/// A pointer into an earlier buffer, which others may share.
struct View {
  size_t buffer, offset;
};

using Value = std::variant<Buffer, Scalar, View>;

struct Argument {
  Value value;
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
