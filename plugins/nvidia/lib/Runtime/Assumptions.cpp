#include "Runtime/Assumptions.h"
#include "Plan/Formula.h"
#include "Runtime/TensorMaps.h"

#include "llvm/Support/MathExtras.h"

namespace flagtree::nvidia {

/// A full cache starts again.
static constexpr size_t kMaxCached = 1024;
/// An argument, the greatest divisor that matters, and the assumed one.
static constexpr size_t kRelevantWords = 3;
/// The fields of a `WindowLayout`.
static constexpr size_t kWindowWords = 6;

Assumptions::Assumptions(Plan plan)
    : relevant(plan["relevant"]), steps(plan["steps"]),
      conditions(plan["conditions"]), derived(plan["derived"]),
      windows(plan["windows"]) {
  for (size_t i = 0; i < relevant.size(); i += kRelevantWords)
    assumed.push_back(relevant[i + 2]);
  for (size_t i = 0; i < steps.size(); i += kStepWords)
    if (steps[i] == Step::Argument)
      inputs.push_back(steps[i + 2]);
}

Divisors Assumptions::findDivisors(const Launch &launch) const {
  Divisors divisors;
  for (size_t i = 0; i < relevant.size(); i += kRelevantWords) {
    Slot capped = launch.arguments[relevant[i]] | relevant[i + 1];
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

  std::vector<Interval> values =
      nvidia::evaluate(steps, launch.arguments, launch.grid);
  Numbers scalars;
  bool holds = llvm::all_of(
      conditions, [&](int64_t step) { return values[step].least == 1; });
  for (size_t i = 0; i < derived.size(); i += kDerivedWords) {
    Interval value = values[derived[i + 1]];
    holds &= value.least == value.greatest;
    scalars.push_back(value.least);
  }
  if (holds)
    entry->second = scalars;
  return entry->second;
}

const TensorMap &Assumptions::getMap(int64_t index, uint64_t address,
                                     int64_t stride) {
  std::array<uint64_t, 3> key{uint64_t(index), address, uint64_t(stride)};
  if (auto known = maps.find(key); known != maps.end())
    return known->second;
  if (maps.size() > kMaxCached)
    maps.clear();
  const int64_t *words = &windows[index * kWindowWords];
  WindowLayout layout{int(words[0]),      int(words[1]),
                      uint64_t(words[2]), uint64_t(words[3]),
                      uint32_t(words[4]), uint32_t(words[5])};
  return maps.emplace(key, encodeWindow(layout, address, stride)).first->second;
}

bool Assumptions::complete(const Launch &launch, Additions &additions) {
  if (steps.empty())
    return true;
  const std::optional<Numbers> &scalars = evaluate(launch);
  if (!scalars)
    return false;
  additions.addresses.clear();
  additions.maps.clear();
  additions.maps.reserve(windows.size() / kWindowWords);
  additions.numbers.resize(scalars->size());
  for (auto [i, scalar] : llvm::enumerate(*scalars)) {
    auto kind = Derived(derived[i * kDerivedWords]);
    if (kind == Derived::TensorMap) {
      // An empty tensor has no address.
      Slot address = launch.arguments[derived[i * kDerivedWords + 2]];
      if (address == 0)
        return false;
      additions.maps.push_back(getMap(additions.maps.size(), address, scalar));
      additions.addresses.push_back(&additions.maps.back());
      continue;
    }
    int shift = std::max<int>(llvm::Log2_32_Ceil(scalar), 1) - 1;
    additions.numbers[i] = kind == Derived::Shift
                               ? shift
                               : (uint64_t(1) << (32 + shift)) / scalar + 1;
    additions.addresses.push_back(&additions.numbers[i]);
  }
  return true;
}

} // namespace flagtree::nvidia
