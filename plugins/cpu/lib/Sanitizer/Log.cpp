#include "Sanitizer/Log.h"

using namespace flagtree::cpu;

/// New pages cost more than all the checks, so launches pass their blocks on.
static constexpr size_t kMostSpareBlocks = 32;
static std::mutex spareMutex;
static std::vector<std::unique_ptr<char[]>> spareBlocks;

Log::~Log() {
  std::lock_guard lock(spareMutex);
  for (std::unique_ptr<char[]> &block : blocks)
    if (spareBlocks.size() < kMostSpareBlocks)
      spareBlocks.push_back(std::move(block));
}

char *Log::allocate(size_t bytes) {
  if (bytes > left) {
    std::lock_guard lock(spareMutex);
    if (spareBlocks.empty())
      spareBlocks.emplace_back(new char[kBlockBytes]);
    blocks.push_back(std::move(spareBlocks.back()));
    spareBlocks.pop_back();
    left = kBlockBytes;
  }
  valueBytes += bytes;
  left -= bytes;
  return blocks.back().get() + (kBlockBytes - left - bytes);
}
