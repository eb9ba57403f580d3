// launch_kernel_runner: runs one kernel on an RPU, with files for its buffers.

#include "Device.h"
#include "Failure.h"

#include <csignal>
#include <cstdio>

using namespace runner;

static int report(ExitCode code, const char *message) {
  std::fprintf(stderr, "launch_kernel_runner: %s\n", message);
  if (code == ExitCode::Usage)
    std::fprintf(stderr, "%s\n", kUsage);
  return int(code);
}

int main(int argc, char **argv) {
  // As errors, these failed writes leave no draft of an output behind.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    writeFiles(runOnDevice(parseCommandLine({argv + 1, argv + argc})));
    return 0;
  } catch (const Failure &failure) {
    return report(failure.code, failure.what());
  } catch (const std::exception &error) {
    // Thrown by the runtime, as when it cannot allocate.
    return report(ExitCode::Launch, error.what());
  }
}
