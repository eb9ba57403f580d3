#include "Runtime/Assumptions.h"
#include "Runtime/TensorMaps.h"

#include "llvm/Support/MathExtras.h"

namespace flagtree::nvidia {

/// A cache that reaches this size is cleared.
static constexpr size_t kMaxCached = 1024;

Assumptions::Assumptions(Plan given) : plan(std::move(given)) {
  for (const DivisorField &divisor : plan.divisors)
    assumed.push_back(divisor.assumed);
  for (const Step &step : plan.steps)
    if (step.kind == Step::Argument)
      inputs.push_back(step.operands[0]);
}

Divisors Assumptions::findDivisors(const Launch &launch) const {
  Divisors divisors;
  for (const DivisorField &divisor : plan.divisors) {
    Slot capped = launch.arguments[divisor.argument] | divisor.greatest;
    divisors.push_back(capped & -capped);
  }
  return divisors;
}

const std::optional<Numbers> &Assumptions::evaluate(const Launch &launch) {
  llvm::SmallVector<Slot, 24> words(launch.grid.begin(), launch.grid.end());
  for (size_t input : inputs)
    words.push_back(launch.arguments[input]);
  if (evaluated.size() > kMaxCached)
    evaluated.clear();
  auto [entry, isNew] = evaluated.try_emplace(llvm::StringRef(
      reinterpret_cast<const char *>(words.data()), words.size_in_bytes()));
  if (!isNew)
    return entry->second;

  Grid grid = launch.grid;
  grid[0] *= plan.blocksPerProgram;
  std::vector<Interval> values =
      nvidia::evaluate(plan.steps, launch.arguments, grid);
  Numbers scalars;
  bool holds = llvm::all_of(
      plan.conditions, [&](int64_t step) { return values[step].least == 1; });
  for (const AddedArgument &argument : plan.arguments) {
    Interval value = values[argument.step];
    holds &= value.least == value.greatest;
    scalars.push_back(value.least);
  }
  scalars.push_back(!plan.sharesBlocks || values[*plan.sharesBlocks].least);
  if (holds)
    entry->second = scalars;
  return entry->second;
}

const std::optional<TensorMap> &
Assumptions::getMap(int64_t index, uint64_t address, int64_t stride) {
  std::array<uint64_t, 3> key{uint64_t(index), address, uint64_t(stride)};
  if (auto known = maps.find(key); known != maps.end())
    return known->second;
  if (maps.size() > kMaxCached)
    maps.clear();
  const WindowLayout &layout = plan.arguments[index].window;
  return maps.emplace(key, encodeWindow(layout, address, stride)).first->second;
}

bool Assumptions::complete(const Launch &launch, Additions &additions) {
  if (plan.steps.empty())
    return true;
  const std::optional<Numbers> &scalars = evaluate(launch);
  if (!scalars)
    return false;
  additions.sharesBlocks = scalars->back();
  additions.addresses.clear();
  additions.maps.clear();
  additions.maps.reserve(llvm::count_if(plan.arguments, [](const auto &added) {
    return added.kind == AddedArgument::TensorMap;
  }));
  additions.numbers.resize(scalars->size());
  for (auto [i, added, scalar] :
       llvm::enumerate(plan.arguments, llvm::ArrayRef(*scalars).drop_back())) {
    if (added.kind == AddedArgument::TensorMap) {
      // An empty tensor has no address.
      Slot address = launch.arguments[added.window.pointer];
      if (address == 0)
        return false;
      const std::optional<TensorMap> &map = getMap(i, address, scalar);
      if (!map)
        return false;
      additions.maps.push_back(*map);
      additions.addresses.push_back(&additions.maps.back());
      continue;
    }
    int shift = std::max<int>(llvm::Log2_32_Ceil(scalar), 1) - 1;
    additions.numbers[i] = added.kind == AddedArgument::Number ? scalar
                           : added.kind == AddedArgument::Shift
                               ? shift
                               : (uint64_t(1) << (32 + shift)) / scalar + 1;
    additions.addresses.push_back(&additions.numbers[i]);
  }
  return true;
}

} // namespace flagtree::nvidia
