// What the sanitizer knows of a launch, and what it finds there.

#ifndef FLAGTREE_CPU_SANITIZER_LAUNCH_H
#define FLAGTREE_CPU_SANITIZER_LAUNCH_H

#include "llvm/ADT/SmallVector.h"

#include <algorithm>
#include <optional>

namespace flagtree::cpu {

struct Bytes {
  uint64_t begin, end;

  bool contains(Bytes other) const {
    return begin <= other.begin && other.begin <= other.end && other.end <= end;
  }
  bool overlaps(Bytes other) const {
    return begin < other.end && other.begin < end;
  }
};

/// An argument's elements: equal rows of adjacent bytes, within a storage.
struct Tensor {
  Bytes storage, span;
  uint64_t rowBytes;
  /// The size and the stride in bytes of each dimension, the widest first.
  llvm::SmallVector<std::pair<uint64_t, uint64_t>, 4> dimensions;

  bool contains(Bytes bytes) const {
    if (!span.contains(bytes))
      return false;
    uint64_t offset = bytes.begin - span.begin;
    for (auto [size, stride] : dimensions)
      offset -= std::min(offset / stride, size - 1) * stride;
    return offset + (bytes.end - bytes.begin) <= rowBytes;
  }
};

/// An access in the kernel's text.
struct Site {
  /// A poll is a volatile or an atomic load.
  enum Kind { Load, Store, Atomic, Poll } kind;
  /// Negative if the pointer comes from memory, or from several arguments.
  int argument;
  int64_t elementBytes;
  llvm::SmallVector<int64_t, 4> shape;
  /// Whether its result may order this program after others, and whether the
  /// program may wait for that.
  bool acquires, waits;
};

/// One lane of one program at a site. Both are numbered in row-major order.
struct Lane {
  int64_t site;
  uint64_t program;
  int64_t index;
};

struct Finding {
  enum Kind { Outside, Race, Marked } kind;
  Lane lane;
  /// Of a race, the other side. Of a mark, the site from which it stems.
  Lane other;
  uint64_t address;
  int argument;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SANITIZER_LAUNCH_H
