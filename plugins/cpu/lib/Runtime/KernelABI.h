// What compiled kernels and the runtime agree on. Users keep kernels in
// bundles, so this may gain declarations, but none may change.

#ifndef FLAGTREE_CPU_RUNTIME_KERNELABI_H
#define FLAGTREE_CPU_RUNTIME_KERNELABI_H

#include <cstdint>

namespace flagtree::cpu {

/// Runs one program. Returns null, or the message of a failed assertion.
using KernelFunction = const char *(*)(const uint64_t *arguments, void *scratch,
                                       uint32_t sizeX, uint32_t sizeY,
                                       uint32_t sizeZ, uint32_t x, uint32_t y,
                                       uint32_t z);
constexpr char kKernelSymbol[] = "flagtree_kernel";
constexpr int64_t kScratchAlignment = 64;

/// A strided window of memory, as `tile.load` defines it.
struct WindowRecord {
  struct Dimension {
    int64_t size, stride, lower, upper;
  };
  /// "file:line" of a load that is read in place, or null. Its readers' code
  /// has their own lines, so only this can tell whose fault a fault is.
  const char *place;
  uint64_t base;
  int64_t elementBytes;
  uint64_t padding;
  int64_t rank;

  const Dimension *dimensions() const {
    return reinterpret_cast<const Dimension *>(this + 1);
  }
};

/// These copy between a window and a dense tile, and leave the first `skip`
/// elements of each row alone. Reading pads what is outside the window.
void readWindow(const WindowRecord *window, void *tile, int64_t skip);
void writeWindow(const WindowRecord *window, void *tile, int64_t skip);

/// Both tiles are dense. `rows` and `columns` are those of the result.
/// Only kernels from earlier releases call this.
void transpose(const void *from, void *to, int64_t rows, int64_t columns,
               int64_t elementBytes);

/// Called by a kernel's loops after about `kWorkBetweenChecks` instructions.
/// False if the launch has failed or is interrupted, and the program is to end.
bool keepRunning();
constexpr int64_t kWorkBetweenChecks = 1 << 20;

/// Called by a loop that may wait for another program, after each of its
/// `rounds`. False if the launch has failed, and the program is to end.
bool keepWaiting(uint64_t rounds);

/// Runs the iterations from `first` up to `end` of a loop, counted from 0.
using LoopFunction = void (*)(const void *context, int64_t first, int64_t end);

/// Runs a loop whose iterations are independent. Idle threads take parts of it,
/// each of at least `least` iterations.
void shareLoop(LoopFunction loop, const void *context, int64_t iterations,
               int64_t least);
/// How many threads would share a loop now, this one included.
int64_t countSharers();

/// A factor of a dot. One of its strides is 1. They count elements.
struct Factor {
  const char *data;
  int64_t rowStride, columnStride;
  /// The bytes from here to where the kernel's next factor probably is, or 0.
  int64_t advance;
};

/// `result = addend + lhs * rhs`, for a routine of `Dots/Routines.h`. The
/// addend and the result are dense, of 32-bit elements, and may be the same.
struct Product {
  Factor lhs, rhs;
  /// Null for zeros.
  const char *addend;
  char *result;
  /// Room for `lhs`, and then for `kPanelColumns` of `rhs`, each aligned.
  char *workspace;
  int64_t rows, columns, depth;
};
constexpr int64_t kPanelColumns = 64;

/// For each factor of a dot: 0, or a number that no other factor in the kernel
/// has, if it is read in place and its packed form may serve later dots.
struct Sites {
  int64_t lhs, rhs;
};

/// A kernel that gives sites calls this wherever a write or a synchronisation
/// may come before such a dot. Null stands for all memory.
void forgetPacked(const WindowRecord *written);

enum class Notation : int64_t { None, Signed, Unsigned, Hex, Float };

struct PrintRecord {
  int64_t program[3];
  Notation notation;
  int64_t elementBytes, rank;

  const int64_t *shape() const {
    return reinterpret_cast<const int64_t *>(this + 1);
  }
};

void print(const char *prefix, const PrintRecord *record, const char *tile);

/// A `tile.observe`. Its values follow, each tile as its address.
struct Observation {
  int64_t program[3];
  bool *answer;

  const int64_t *values() const {
    return reinterpret_cast<const int64_t *>(this + 1);
  }
};

/// A kernel also passes the buffers that `observation` points to.
void observe(const Observation *observation);
constexpr int kMostObservedBuffers = 4;

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_KERNELABI_H
