// The accesses that one thread has made in a launch.

#ifndef FLAGTREE_CPU_SANITIZER_LOG_H
#define FLAGTREE_CPU_SANITIZER_LOG_H

#include "Sanitizer/Races.h"

#include <memory>

namespace flagtree::cpu {

class Log {
public:
  ~Log();

  /// Room for the value of a store, as long as the log lives.
  char *allocate(size_t bytes);
  size_t countBytes() const { return valueBytes + runs.size() * sizeof(Run); }

  std::vector<Run> runs;
  /// The program that the thread is running, and how far that has come.
  uint64_t program = -1;
  Epoch epoch = 0;
  /// The program's last observation, if that was a release of one address.
  std::optional<std::pair<int64_t, uint64_t>> lastRelease;

  /// A tile's greatest size.
  static constexpr size_t kBlockBytes = 8 << 20;

private:
  std::vector<std::unique_ptr<char[]>> blocks;
  size_t left = 0, valueBytes = 0;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SANITIZER_LOG_H
