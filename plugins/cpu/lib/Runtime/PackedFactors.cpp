#include "Runtime/PackedFactors.h"
#include "Runtime/Extent.h"

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>

using namespace flagtree::cpu;

namespace {
/// What one shelf holds, and the least that repays the search for it.
constexpr int64_t kCapacity = 2 << 20, kLeastBytes = 4096;

/// The factors of one site, or of a few. It starts again when it is full.
class Shelf {
public:
  Packed find(int64_t site, const Factor &factor, Extent extent,
              int64_t bytes) {
    Key key{site, factor.data, factor.rowStride, factor.columnStride};
    Entry *entry = &probe(key);
    bool isKnown = entry->filling == filling;
    // A kept factor comes from a slower cache than one that was just packed, so
    // keeping pays only with over two reuses for each new factor. Until then,
    // only keys are entered. The limit lets a change of pattern show soon.
    credit = std::clamp(credit + (isKnown ? 1 : -2) * bytes, {}, 4 * kCapacity);
    if (isKnown && entry->data)
      return {entry->data, true};
    if (!isKnown) {
      if (entered + bytes > kCapacity) {
        clear();
        entry = &probe(key);
      }
      entered += bytes;
      *entry = {key, filling, nullptr};
      sources = {std::min(sources.begin, extent.begin),
                 std::max(sources.end, extent.end)};
    }
    if (credit > 0) {
      entry->data = room + filled;
      filled += bytes;
    }
    return {entry->data, false};
  }

  void forget(Extent written) {
    if (written.overlaps(sources))
      clear();
  }

private:
  void clear() {
    ++filling;
    sources = {};
    entered = filled = 0;
  }

  using Key = std::tuple<int64_t, const char *, int64_t, int64_t>;
  struct Entry {
    Key key;
    /// The entry is free unless this is the shelf's.
    uint64_t filling;
    char *data;
  };

  /// The entry of `key`, or a free one. At least half of them are free.
  Entry &probe(const Key &key) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    for (uint64_t i = uintptr_t(std::get<1>(key)) * kGoldenRatio >> 48;; ++i) {
      Entry &entry = entries[i % entries.size()];
      if (entry.filling != filling || entry.key == key)
        return entry;
    }
  }

  std::array<Entry, 2 * kCapacity / kLeastBytes> entries = {};
  uint64_t filling = 1;
  /// Covers the memory that all entries came from.
  Extent sources;
  /// In bytes: all entries, those that have room, and the recent reuse.
  int64_t entered = 0, filled = 0, credit = 0;
  /// Its pages cost nothing until factors are kept.
  alignas(kScratchAlignment) char room[kCapacity];
};

/// The two factors of a dot have neighbouring sites, and so different shelves.
thread_local std::array<std::unique_ptr<Shelf>, 4> shelves;
thread_local uint64_t currentLaunch;
} // namespace

Packed flagtree::cpu::findPacked(int64_t site, const Factor &factor,
                                 int64_t rows, int64_t columns,
                                 int64_t elementBytes, int64_t packedBytes) {
  if (!site || !currentLaunch || packedBytes < kLeastBytes ||
      packedBytes > kCapacity)
    return {};
  auto address = reinterpret_cast<uint64_t>(factor.data);
  Extent extent{address, address + elementBytes};
  extent.stretch(0, rows, uint64_t(factor.rowStride) * elementBytes);
  extent.stretch(0, columns, uint64_t(factor.columnStride) * elementBytes);
  std::unique_ptr<Shelf> &shelf = shelves[site % shelves.size()];
  if (!shelf)
    shelf.reset(new (std::nothrow) Shelf);
  return shelf ? shelf->find(site, factor, extent, packedBytes) : Packed();
}

void flagtree::cpu::forgetPacked(const WindowRecord *written) {
  Extent extent = written ? Extent::of(*written) : Extent{0, UINT64_MAX};
  for (std::unique_ptr<Shelf> &shelf : shelves)
    if (shelf)
      shelf->forget(extent);
}

void flagtree::cpu::packFor(uint64_t launch) {
  if (currentLaunch == launch)
    return;
  currentLaunch = launch;
  forgetPacked(nullptr);
}
