// One thread of a warp: its registers, its vector memory and their checks.
#pragma once

#include "Fiber.h"
#include "Memory.h"
#include "rpu_model/Intrinsics.h"

#include <array>
#include <optional>
#include <vector>

namespace rpu_model {
enum Unit { Vld, Vst, Valu, Vsfu, Vmat };
enum class Timing { Sync, Async };

using Lanes = std::array<uint16_t, kLanes>;
constexpr uint16_t kAllLanes = 0xffff;

inline uint16_t lanesOf(const LoopStrbLPAttr *mask) {
  return mask ? mask->info->lanes : kAllLanes;
}

/// What each thread hands to the others, and all of it by word, then thread.
using Words = std::array<uint32_t, kLanes>;
using Exchange = std::array<std::array<uint32_t, kThreads>, kLanes>;

/// A unit's Repeat registers. Dimension 0 is the inner one.
struct Repeat {
  struct Steps {
    int operands[3];
    rpu::__AGran granularity = rpu::__AGran::automatic;
  };
  std::optional<std::array<short, 2>> sizes;
  std::optional<Steps> steps[2];
};

/// Lanes of memory that a load or a store holds until its fence.
struct Access {
  Users *users;
  uint16_t lanes;
};

/// What starts afresh with each block.
struct Registers {
  Repeat repeats[kUnits];
  float valuScales[3] = {1, 1, 1};
  uint32_t vmatScale = 0x3f800000;
  std::array<float, kLanes> accumulator;
  /// The number of each unit's next fence.
  unsigned fences[kUnits] = {1, 1, 1, 1, 1};
  std::optional<Site> asyncStore;
  int vectorCount = 0;
  int loopDepth = 0;
};

class Thread : public Registers {
public:
  /// The running thread.
  static Thread *current;
  /// The running thread, which now starts `instruction` on `unit`.
  static Thread &begin(const char *instruction, Site site, Unit unit = Valu,
                       Timing timing = Timing::Sync);

  Thread(int id, void (*body)()) : id(id), fiber(body) {}

  /// Stops the launch, naming the instruction, its line and the thread.
  [[noreturn]] __attribute__((format(printf, 2, 3))) void
  fault(const char *format, ...) const;

  /// Waits for the other threads on this path. They must all have named the
  /// same vectors, and the same values to requireUniform().
  void meet();
  /// Likewise, but all 16 must come, and each gets the words of all.
  const Exchange &exchange(const Words &words);
  void requireUniform(int64_t value) {
    signature = (signature ^ uint64_t(value)) * 0x9e3779b97f4a7c15;
  }

  /// The entry that `vector` names now, `offset` vectors on.
  Entry *locate(const Vector &vector, int offset = 0);
  Lanes read(Entry &entry);
  Lanes read(const Operand &operand, int offset = 0);
  void write(Entry &entry, const Lanes &values, uint16_t lanes = kAllLanes);
  void requireElement(const Vector &vector, Element element) const;
  /// Ends the unit's asynchronous work.
  void fence(Unit fenced);

  /// Calls `issue(i, j)` for each step of the unit's Repeat.
  template <typename Issue> void repeat(Issue issue) {
    const Repeat &registers = repeats[unit];
    if (!registers.sizes || !registers.steps[0] || !registers.steps[1])
      fault("the unit's Tsize and both Tsteps must be set first");
    auto [inner, outer] = *registers.sizes;
    if (inner < 1 || outer < 1)
      fault("Tsize is %d x %d", inner, outer);
    for (int j = 0; j < outer; ++j)
      for (int i = 0; i < inner; ++i) {
        requireUniform(inner << 16 | outer);
        issue(i, j);
      }
  }
  /// How far the Repeat has moved each operand at step (i, j).
  std::array<int, 3> advances(int i, int j) const {
    const auto &steps = repeats[unit].steps;
    std::array<int, 3> offsets;
    for (int n = 0; n < 3; ++n)
      offsets[n] = int(int64_t(i) * steps[0]->operands[n] +
                       int64_t(j) * steps[1]->operands[n]);
    return offsets;
  }

  const int id;
  Fiber fiber;
  /// Memory held by unfenced loads and stores, indexed by Vld and Vst.
  std::vector<Access> accesses[2];

  // The current instruction.
  const char *instruction = nullptr;
  Site site{};
  Unit unit = Valu;
  Timing timing = Timing::Sync;
  uint64_t signature = 0;
  const Words *offered = nullptr;

  /// Counts the instructions, branches and loops passed in each enclosing
  /// scope, with the side or the iteration in between. The thread with the
  /// least path is the one that is behind. Empty once the kernel has returned.
  std::vector<uint32_t> path;
};
} // namespace rpu_model
