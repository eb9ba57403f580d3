// What a kernel's passes ask of its launcher. They record these fields as facts
// of the same names, which reach the launcher through the kernel's metadata.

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

/// A tensor map views all memory through a window of one tile. Its two outer
/// coordinates, of `kWindowIndexBits` each, count steps of 16 bytes.
constexpr int kWindowStepBits = 4, kWindowIndexBits = 30;

struct WindowLayout {
  /// The index of the pointer argument at which the map starts.
  int64_t pointer;
  uint64_t rows, columns;
  /// Triton chooses the rest. It copies a large tile in several boxes.
  int dataType, swizzle;
  uint32_t boxRows, boxColumns;
};

/// An argument that the launcher adds, made of the value of a step.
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
  /// The steps that must be true throughout a launch.
  std::vector<int64_t> conditions;
  std::vector<AddedArgument> arguments;
  /// Set if the kernel is prepared for programmatic dependent launch.
  std::optional<bool> releasesEarly;
  /// If not 0, the kernel loops over the grid's programs, and is launched with
  /// at most this many blocks for each multiprocessor.
  int64_t blocksPerCore = 0;
  /// If this step is set and false, each program has its own block after all.
  std::optional<int64_t> sharesBlocks;
};

/// A larger grid runs too long to gain from an early start.
constexpr uint64_t kMostProgramsForOverlap = 1024;

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PLAN_PLAN_H
