// The ways in which the runner ends early.
#pragma once

#include <stdexcept>
#include <string>

namespace runner {
/// Codes 1 to 8 are those of FlagTree's published runner.
enum class ExitCode {
  Usage = 1,
  BadArgument = 2,
  File = 3,
  Program = 4,
  ShortInput = 5,
  NoDdr = 6,
  Launch = 7,
  Download = 8,
  ScratchpadFull = 9,
};

struct Failure : std::runtime_error {
  Failure(ExitCode code, const std::string &message)
      : std::runtime_error(message), code(code) {}
  ExitCode code;
};
} // namespace runner
