#include "CommandLine.h"
#include "Failure.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

using namespace runner;

const char runner::kUsage[] =
    R"(usage: launch_kernel_runner [--grid X[,Y[,Z]]] PROGRAM KERNEL ARGUMENT...

  in:BYTES:FILE  out:BYTES:FILE  inout:BYTES:FILE  a buffer in the scratchpad
  ddr-in:...     ddr-out:...     ddr-inout:...     a buffer in DDR
  hold:BYTES:FILE                                  inout, but not a parameter
  at:BUFFER:OFFSET                                 a pointer into an earlier one
  u16:N  i16:N  u32:N  i32:N  f16:X                a scalar)";

static constexpr int kParameterSlots = 62;
/// The runtime keeps 1 KiB of a core's 8 MiB.
static constexpr size_t kScratchpadBytes = (8 << 20) - 1024;

[[noreturn]] static void reject(const std::string &message) {
  throw Failure(ExitCode::BadArgument, message);
}

static int64_t parseInteger(const std::string &text, int64_t least,
                            int64_t most, const std::string &what) {
  int64_t value = 0;
  const char *end = text.data() + text.size();
  auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || value < least || value > most)
    reject(what + " must be an integer from " + std::to_string(least) + " to " +
           std::to_string(most) + ", not '" + text + "'");
  return value;
}

/// Rounds to the nearest binary16, ties to even.
static uint16_t parseHalf(const std::string &text) {
  char *stop;
  errno = 0;
  double value = std::strtod(text.c_str(), &stop);
  if (text.empty() || *stop || std::isspace(uint8_t(text[0])))
    reject("the value must be a number, not '" + text + "'");
  uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  double magnitude = std::fabs(value);
  if (std::isnan(value))
    return sign | 0x7e00;
  if (std::isinf(value) && errno != ERANGE)
    return sign | 0x7c00;
  if (magnitude >= 65520)
    reject("the value " + text + " is too large for f16");
  // The leading bit of a normal number carries into the exponent field.
  int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  long significand = std::lrint(std::ldexp(magnitude, 10 - exponent));
  return sign | (((exponent + 14) << 10) + significand);
}

static View parseView(const std::string &text,
                      const std::vector<Buffer> &buffers) {
  size_t colon = text.find(':');
  if (colon == std::string::npos || buffers.empty())
    reject("expected at:BUFFER:OFFSET, after that buffer");
  size_t index =
      parseInteger(text.substr(0, colon), 0, buffers.size() - 1, "the buffer");
  size_t offset = parseInteger(text.substr(colon + 1), 0, buffers[index].bytes,
                               "the offset");
  if (buffers[index].inDdr || offset % 2)
    reject("a pointer must be to an even byte of the scratchpad");
  return {index, offset};
}

static Value parseValue(const std::string &word,
                        const std::vector<Buffer> &buffers) {
  size_t colon = word.find(':');
  if (colon == std::string::npos)
    reject("expected KIND:BYTES:FILE or TYPE:VALUE");
  std::string kind = word.substr(0, colon), rest = word.substr(colon + 1);

  auto integer = [&](int64_t least, int64_t most, int slotCount) {
    return Scalar{uint32_t(parseInteger(rest, least, most, "the value")),
                  slotCount};
  };
  if (kind == "u16")
    return integer(0, UINT16_MAX, 1);
  if (kind == "i16")
    return integer(INT16_MIN, INT16_MAX, 1);
  if (kind == "u32")
    return integer(0, UINT32_MAX, 2);
  if (kind == "i32")
    return integer(INT32_MIN, INT32_MAX, 2);
  if (kind == "f16")
    return Scalar{parseHalf(rest), 1};

  if (kind == "at")
    return parseView(rest, buffers);

  bool inDdr = kind.rfind("ddr-", 0) == 0;
  std::string role = kind.substr(inDdr ? 4 : 0);
  if (role != "in" && role != "out" && role != "inout" && kind != "hold")
    reject("unknown kind '" + kind + "'");
  colon = rest.find(':');
  if (colon == std::string::npos || colon + 1 == rest.size())
    reject("expected " + kind + ":BYTES:FILE");
  size_t bytes = parseInteger(rest.substr(0, colon), 0, UINT32_MAX, "the size");
  return Buffer{role != "out", role != "in",           inDdr,
                bytes,         rest.substr(colon + 1), kind != "hold"};
}

/// Parses an argument that starts at `slot`, and moves `slot` past it.
static Argument parseArgument(const std::string &word, int &slot,
                              std::vector<Buffer> &buffers) try {
  Argument argument{parseValue(word, buffers), slot};
  if (const auto *buffer = std::get_if<Buffer>(&argument.value))
    if (!buffers.emplace_back(*buffer).isParameter)
      return argument;
  const auto *scalar = std::get_if<Scalar>(&argument.value);
  int slotCount = scalar ? scalar->slotCount : 2;
  // Whether the vendor's compiler would leave a gap here is not public.
  if (slot % slotCount)
    reject("32 bits cannot start at an odd slot; put 16-bit scalars last");
  slot += slotCount;
  if (slot > kParameterSlots)
    reject("a kernel has only 62 parameter slots of 16 bits");
  return argument;
} catch (const Failure &failure) {
  reject("argument '" + word + "': " + failure.what());
}

static std::vector<uint16_t> parseGrid(const std::string &text) {
  std::vector<uint16_t> grid;
  for (size_t start = 0; start <= text.size();) {
    size_t end = std::min(text.find(',', start), text.size());
    grid.push_back(parseInteger(text.substr(start, end - start), 1, UINT16_MAX,
                                "a grid dimension"));
    start = end + 1;
  }
  if (grid.size() > 3)
    reject("a grid has at most three dimensions");
  grid.resize(3, 1);
  return grid;
}

static void checkScratchpad(const std::vector<Buffer> &buffers) {
  size_t total = 0;
  for (const Buffer &buffer : buffers)
    total += buffer.inDdr ? 0 : buffer.allocatedBytes();
  if (total > kScratchpadBytes)
    throw Failure(ExitCode::ScratchpadFull,
                  "the buffers take " + std::to_string(total) +
                      " bytes, and the scratchpad has " +
                      std::to_string(kScratchpadBytes));
}

Request runner::parseCommandLine(const std::vector<std::string> &words) {
  Request request;
  std::vector<std::string> positional;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i].rfind("--", 0) != 0)
      positional.push_back(words[i]);
    else if (words[i] != "--grid")
      throw Failure(ExitCode::Usage, "unknown option " + words[i]);
    else if (++i == words.size())
      throw Failure(ExitCode::Usage, "--grid needs a value");
    else
      request.grid = parseGrid(words[i]);
  }
  if (positional.size() < 3)
    throw Failure(ExitCode::Usage,
                  "expected a program, a kernel and its arguments");
  request.program = positional[0];
  request.kernel = positional[1];
  int slot = 0;
  std::vector<Buffer> buffers;
  for (size_t i = 2; i < positional.size(); ++i)
    request.arguments.push_back(parseArgument(positional[i], slot, buffers));

  request.isRawProgram = std::getenv("LK_USE_RPUBIN");
  if (const char *text = std::getenv("LK_WARP_NUM"))
    request.warpCount = parseInteger(text, 1, 8, "LK_WARP_NUM");
  checkScratchpad(buffers);
  return request;
}
