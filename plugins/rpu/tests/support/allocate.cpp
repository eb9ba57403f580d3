// Allocates scratchpad buffers of the given sizes, twice over. The runner
// checks sizes itself, so it never reaches the model's limit.

#include "rhino_launch_buffer.h"

#include <cstdio>
#include <cstdlib>
#include <list>

using namespace rhino_lkn;

int main(int argc, char **argv) try {
  for (int round = 0; round < 2; ++round) {
    std::list<LocalSPM_t> buffers;
    for (int i = 1; i < argc; ++i)
      buffers.emplace_back(std::atol(argv[i]), read_write, kStride32B, 2, 0);
  }
} catch (const std::exception &error) {
  std::puts(error.what());
  return 1;
}
