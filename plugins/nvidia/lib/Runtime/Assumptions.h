// The launcher's side of a launch plan: what a kernel assumes of its launches,
// and the arguments that it expects to be added.

#ifndef FLAGTREE_NVIDIA_RUNTIME_ASSUMPTIONS_H
#define FLAGTREE_NVIDIA_RUNTIME_ASSUMPTIONS_H

#include "Plan/Plan.h"
#include "Runtime/Cuda.h"
#include "flagtree/Python/Launcher.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringMap.h"

#include <map>

namespace flagtree::nvidia {

using Numbers = std::vector<int64_t>;

/// One byte for each argument whose alignment matters.
using Divisors = llvm::SmallString<16>;

/// The appended arguments of one launch. `addresses` points into `maps` and
/// `numbers`.
struct Additions {
  llvm::SmallVector<void *, 8> addresses;
  llvm::SmallVector<TensorMap, 4> maps;
  llvm::SmallVector<int32_t, 8> numbers;
  bool sharesBlocks = true;
};

class Assumptions {
public:
  explicit Assumptions(Plan plan);

  /// The divisibility of those arguments of `launch` whose alignment matters.
  Divisors findDivisors(const Launch &launch) const;
  const Plan &getPlan() const { return plan; }
  const Divisors &getDivisors() const { return assumed; }

  /// Computes `additions`, unless a condition may fail in `launch`, or the
  /// driver refuses a tensor map.
  bool complete(const Launch &launch, Additions &additions);

private:
  /// The scalar behind each added argument and then `Plan::sharesBlocks`, if
  /// the conditions hold.
  const std::optional<Numbers> &evaluate(const Launch &launch);
  const std::optional<TensorMap> &getMap(int64_t index, uint64_t address,
                                         int64_t stride);

  Plan plan;
  Divisors assumed;
  /// The arguments that `steps` read.
  llvm::SmallVector<size_t> inputs;
  llvm::StringMap<std::optional<Numbers>> evaluated;
  std::map<std::array<uint64_t, 3>, std::optional<TensorMap>> maps;
};

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_RUNTIME_ASSUMPTIONS_H
