// Finds races in the log of a launch that has ended.

#ifndef FLAGTREE_CPU_SANITIZER_RACES_H
#define FLAGTREE_CPU_SANITIZER_RACES_H

#include "Sanitizer/Launch.h"
#include "Sanitizer/Order.h"

namespace flagtree::cpu {

/// Adjacent bytes of one access.
struct Run {
  uint64_t begin, program;
  Epoch epoch;
  /// What a store wrote.
  const char *value;
  uint32_t bytes, site;
  /// The first element's lane, and the distance to that of the next.
  uint32_t lane, laneStep;

  uint64_t end() const { return begin + bytes; }
};

/// Whether such accesses to one byte need an order.
bool conflict(const Site &first, const Site &second);

/// The runs of each program are in its order. `report` gets the later access
/// of a race, the earlier one, and an address that they share.
void findRaces(llvm::ArrayRef<Run> runs, llvm::ArrayRef<Site> sites,
               Order &order,
               llvm::function_ref<void(Lane, Lane, uint64_t)> report);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SANITIZER_RACES_H
