#ifndef FLAGTREE_NVIDIA_SCHEDULE_RESOURCES_H
#define FLAGTREE_NVIDIA_SCHEDULE_RESOURCES_H

#include "Schedule/Schedule.h"

namespace flagtree::nvidia {

/// How a warp-specialised kernel uses the registers and shared memory of a
/// multiprocessor.
struct Resources {
  int64_t blocks, stages;
  /// Registers for each thread: at launch, and in the producer after it has
  /// released some to the consumers.
  int64_t launchRegisters, producerRegisters;
  /// The thread block's shared memory that remains free, by our estimate.
  int64_t unusedBytes;
  bool keepsAddresses;
  /// Whether shared memory would hold one more thread block with the stages of
  /// Triton's own pipeliner.
  bool displacesBlock;
};

struct ResourceLimits {
  int64_t blocks;
  /// An autotuner's `num_stages`, or 0.
  int64_t givenStages;
  /// Shared memory that Triton was found to take beyond our estimate.
  int64_t reservedBytes;
  bool mayKeepAddresses;
};

/// Whether a loop that the producer loads for uses the result of a dot within
/// the same iteration, as attention does.
bool worksBetweenDots(const Schedule &schedule);

/// Whether the dots only accumulate, and wait for copies that the producer's
/// threads issue.
bool onlyWaitsForCopies(const Schedule &schedule);

/// None if two stages do not fit.
std::optional<Resources> divideResources(const Schedule &schedule,
                                         ResourceLimits limits);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_SCHEDULE_RESOURCES_H
