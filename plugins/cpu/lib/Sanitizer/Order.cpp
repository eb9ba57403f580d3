#include "Sanitizer/Order.h"

#include "llvm/ADT/SetVector.h"

using namespace flagtree::cpu;

Epoch Order::join(Epoch first, Epoch second) {
  parents.emplace_back(first, second);
  return programs + parents.size() - 1;
}

Epoch Order::release(Epoch current, llvm::ArrayRef<uint64_t> addresses) {
  std::lock_guard lock(mutex);
  // Neighbouring lanes mostly have the same past.
  std::pair<Epoch, Epoch> joined{current, current};
  for (uint64_t address : addresses) {
    Epoch &last = released.try_emplace(address, current).first->second;
    if (last != joined.first)
      joined = {last, join(last, current)};
    last = joined.second;
  }
  return join(current, current);
}

Epoch Order::acquire(Epoch current, llvm::ArrayRef<uint64_t> addresses) {
  std::lock_guard lock(mutex);
  for (uint64_t address : addresses) {
    auto last = released.find(address);
    if (last != released.end() &&
        (current < programs ||
         parents[current - programs].second != last->second))
      current = join(current, last->second);
  }
  return current;
}

bool Order::precedes(Epoch first, Epoch second) {
  if (second < programs)
    return false;
  auto [answer, isNew] = answers.try_emplace({first, second}, false);
  if (!isNew)
    return answer->second;
  llvm::SmallSetVector<Epoch, 16> ancestors;
  ancestors.insert(second);
  for (size_t i = 0; i < ancestors.size(); ++i) {
    auto [left, right] = parents[ancestors[i] - programs];
    for (Epoch parent : {left, right}) {
      if (parent == first)
        return answer->second = true;
      if (parent > first && parent >= programs)
        ancestors.insert(parent);
    }
  }
  return false;
}
