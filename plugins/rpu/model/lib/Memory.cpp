#include "Memory.h"
#include "Half.h"

#include <map>

using namespace rpu_model;

namespace {
struct Heap {
  size_t freeBytes;
  int64_t addressLimit;
  std::map<int64_t, Allocation *> buffers;
};
} // namespace

static constexpr int64_t kGap = 16 << 20;

static Heap &heapOf(Space space) {
  // The runtime reserves 1 KiB of the scratchpad. DDR's size is the model's.
  static Heap scratchpad{(8 << 20) - 1024, 1LL << 32, {}};
  static Heap ddr{1ULL << 30, 1LL << 39, {}};
  return space == Space::Ddr ? ddr : scratchpad;
}

static int64_t nextAddress(const Heap &heap) {
  int64_t end = heap.buffers.empty() ? 0 : heap.buffers.rbegin()->second->end();
  return (end / kGap + 2) * kGap;
}

bool Allocation::fits(Space space, size_t bytes) {
  const Heap &heap = heapOf(space);
  return bytes <= heap.freeBytes &&
         nextAddress(heap) + int64_t(bytes) <= heap.addressLimit;
}

Allocation *Allocation::find(Space space, int64_t address) {
  const auto &buffers = heapOf(space).buffers;
  auto after = buffers.upper_bound(address);
  if (after == buffers.begin())
    return nullptr;
  Allocation *buffer = std::prev(after)->second;
  return address < buffer->end() ? buffer : nullptr;
}

Allocation::Allocation(Space space, size_t bytes)
    : space(space), words((bytes + 1) / 2, kPoison) {
  Heap &heap = heapOf(space);
  address = nextAddress(heap);
  heap.freeBytes -= 2 * words.size();
  heap.buffers[address] = this;
}

Allocation::~Allocation() {
  Heap &heap = heapOf(space);
  heap.freeBytes += 2 * words.size();
  heap.buffers.erase(address);
}
