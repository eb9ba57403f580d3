// All calls into rhino-launch-kernel.
#pragma once

#include "CommandLine.h"
#include "Files.h"

namespace runner {
/// Loads the program, uploads the inputs, runs the grid on core 0, and returns
/// what is to be written.
std::vector<Output> runOnDevice(const Request &request);
} // namespace runner
