// What a kernel's passes ask of its launcher. They record these fields under
// the same names in the module attribute `flagtree.facts`, which reaches the
// launcher through the kernel's metadata.
// Users keep plans in bundles, so later releases must read them as they are.

#ifndef FLAGTREE_NVIDIA_PLAN_PLAN_H
#define FLAGTREE_NVIDIA_PLAN_PLAN_H

#include "Plan/Formula.h"

#include <optional>

namespace flagtree::nvidia {

/// An argument whose alignment matters to the kernel.
struct DivisorField {
  int64_t argument;
  /// No greater divisor would widen an access.
  int64_t greatest;
  int64_t assumed;
};

/// Our tensor maps (TMA descriptors) have four dimensions. The inner two are a
/// window with the shape of one tile. The outer two, of `kWindowIndexBits`
/// each, together give the window's address in units of 16 bytes.
constexpr int kWindowStepBits = 4, kWindowIndexBits = 30;

struct WindowLayout {
  /// The index of the pointer argument at which the map starts.
  int64_t pointer;
  uint64_t rows, columns;
  /// Triton chooses the remaining fields. It splits a large tile into several
  /// TMA boxes, and copies each with its own instruction.
  int dataType, swizzle;
  uint32_t boxRows, boxColumns;
};

/// A kernel argument that the launcher appends. It is computed from the value
/// of the instruction with the index `step`.
struct AddedArgument {
  enum Kind { Number, Multiplier, Shift, TensorMap };
  static constexpr llvm::StringLiteral kNames[] = {"number", "multiplier",
                                                   "shift", "tensor_map"};
  Kind kind;
  int64_t step;
  WindowLayout window;
};

struct Plan {
  std::vector<DivisorField> divisors;
  std::vector<Step> steps;
  /// The indices of the instructions that must be true throughout a launch.
  std::vector<int64_t> conditions;
  std::vector<AddedArgument> arguments;
  /// Set if the kernel is prepared for programmatic dependent launch.
  std::optional<bool> releasesEarly;
  /// If not 0, the kernel is persistent: it loops over the grid's programs, and
  /// is launched with at most this many thread blocks for each multiprocessor.
  int64_t blocksPerCore = 0;
  /// The index of an instruction. If that is false in a launch, a persistent
  /// kernel gets one thread block for each program after all.
  std::optional<int64_t> sharesBlocks;
  /// The launcher gives each program a cluster of this many thread blocks along
  /// x. To the kernel and its `steps`, each of them is a program.
  uint32_t blocksPerProgram = 1;
};

/// A larger grid runs too long to gain from programmatic dependent launch.
constexpr uint64_t kMostProgramsForOverlap = 1024;

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PLAN_PLAN_H
