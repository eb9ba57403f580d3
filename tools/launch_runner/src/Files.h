// Reading inputs, and writing either all outputs or none.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace runner {
/// The first `limit` bytes of a file, or all of a shorter one.
std::string readFile(const std::string &path, size_t limit);

struct Output {
  std::string path, contents;
};

/// Writes each file beside its target, and renames them once all are complete.
void writeFiles(const std::vector<Output> &outputs);
} // namespace runner
