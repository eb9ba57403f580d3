#ifndef FLAGTREE_NVIDIA_SCHEDULE_RESOURCES_H
#define FLAGTREE_NVIDIA_SCHEDULE_RESOURCES_H

#include "Schedule/Schedule.h"

namespace flagtree::nvidia {

/// How a scheduled kernel divides a multiprocessor.
struct Resources {
  int64_t blocks, stages;
  /// For each thread: at launch, and in the producer once it has given some up.
  int64_t launchRegisters, producerRegisters;
  /// Of a block's shared memory, by our estimate.
  int64_t unusedBytes;
  bool keepsAddresses;
};

struct ResourceLimits {
  int64_t blocks;
  /// An autotuner's `num_stages`, or 0.
  int64_t givenStages;
  /// Shared memory that Triton was found to take beyond our estimate.
  int64_t reservedBytes;
  bool mayKeepAddresses;
};

/// Whether a loop with feeds needs the result of a dot in the same iteration.
bool worksBetweenDots(const Schedule &schedule);

/// None if two stages do not fit.
std::optional<Resources> divideResources(const Schedule &schedule,
                                         ResourceLimits limits);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_SCHEDULE_RESOURCES_H
