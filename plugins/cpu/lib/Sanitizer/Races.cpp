#include "Sanitizer/Races.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

#include <cstring>

using namespace flagtree::cpu;

/// A load is compared with so many of the atomics before it, and an atomic
/// with so many loads. A store is compared with all.
static constexpr size_t kRecent = 16;

bool flagtree::cpu::conflict(const Site &first, const Site &second) {
  // A plain store may end another program's wait.
  auto signals = [](const Site &store, const Site &other) {
    return store.kind == Site::Store && other.waits;
  };
  if (first.kind == Site::Poll || second.kind == Site::Poll ||
      signals(first, second) || signals(second, first))
    return false;
  return first.kind != second.kind || first.kind == Site::Store;
}

namespace {
/// Bytes that the same runs cover, with the accesses since their last store.
struct Cell {
  const Run *store = nullptr;
  llvm::SmallVector<const Run *, 1> loads, atomics;
};

struct Search {
  /// `group` is runs that overlap, directly or through others.
  void replay(llvm::MutableArrayRef<const Run *> group) {
    if (!mayRace(group))
      return;
    std::vector<uint64_t> edges;
    for (const Run *run : group)
      edges.insert(edges.end(), {run->begin, run->end()});
    llvm::sort(edges);
    edges.erase(llvm::unique(edges), edges.end());
    std::vector<Cell> cells(edges.size());
    llvm::sort(group, [](const Run *first, const Run *second) {
      return std::pair(first->epoch, first) < std::pair(second->epoch, second);
    });
    for (const Run *run : group)
      for (size_t i = llvm::lower_bound(edges, run->begin) - edges.begin();
           edges[i] < run->end(); ++i)
        visit(*run, cells[i], {edges[i], edges[i + 1]});
  }

  bool mayRace(llvm::ArrayRef<const Run *> group) const {
    const Run &first = *group.front();
    Site::Kind kind = sites[first.site].kind;
    bool isShared = false, isMixed = kind == Site::Store;
    for (const Run *run : group) {
      isShared |= run->program != first.program;
      isMixed |= sites[run->site].kind != kind;
    }
    return isShared && isMixed;
  }

  void visit(const Run &run, Cell &cell, Bytes bytes) {
    uint64_t address = bytes.begin;
    auto compareAll = [&](llvm::ArrayRef<const Run *> earlier) {
      for (const Run *other : earlier)
        compare(run, other, address);
    };
    if (Site::Kind kind = sites[run.site].kind; kind != Site::Store) {
      bool isLoad = kind == Site::Load;
      compare(run, cell.store, address);
      compareAll(llvm::ArrayRef(isLoad ? cell.atomics : cell.loads)
                     .take_back(kRecent));
      (isLoad ? cell.loads : cell.atomics).push_back(&run);
      return;
    }
    if (cell.store && cell.atomics.empty())
      address = findDifference(run, *cell.store, bytes);
    // Storing the same value again changes nothing, in whatever order.
    if (address != bytes.end) {
      compare(run, cell.store, address);
      compareAll(cell.loads);
      compareAll(cell.atomics);
      cell = {};
    }
    cell.store = &run;
  }

  static uint64_t findDifference(const Run &first, const Run &second,
                                 Bytes bytes) {
    const char *left = first.value + (bytes.begin - first.begin),
               *right = second.value + (bytes.begin - second.begin);
    size_t count = bytes.end - bytes.begin;
    if (std::memcmp(left, right, count) == 0)
      return bytes.end;
    return bytes.begin +
           (std::mismatch(left, left + count, right).first - left);
  }

  void compare(const Run &run, const Run *earlier, uint64_t address) {
    if (!earlier || earlier->program == run.program ||
        !conflict(sites[run.site], sites[earlier->site]))
      return;
    std::pair<uint32_t, uint32_t> pair = std::minmax(run.site, earlier->site);
    if (reported.contains(pair) || order.precedes(earlier->epoch, run.epoch))
      return;
    reported.insert(pair);
    report(findLane(run, address), findLane(*earlier, address), address);
  }

  Lane findLane(const Run &run, uint64_t address) const {
    int64_t element = (address - run.begin) / sites[run.site].elementBytes;
    return {run.site, run.program, run.lane + element * run.laneStep};
  }

  llvm::ArrayRef<Site> sites;
  Order &order;
  llvm::function_ref<void(Lane, Lane, uint64_t)> report;
  llvm::DenseSet<std::pair<uint32_t, uint32_t>> reported = {};
};
} // namespace

void flagtree::cpu::findRaces(
    llvm::ArrayRef<Run> runs, llvm::ArrayRef<Site> sites, Order &order,
    llvm::function_ref<void(Lane, Lane, uint64_t)> report) {
  std::vector<std::pair<uint64_t, const Run *>> sorted;
  sorted.reserve(runs.size());
  for (const Run &run : runs)
    sorted.emplace_back(run.begin, &run);
  llvm::sort(sorted, llvm::less_first());
  Search search{sites, order, report};
  std::vector<const Run *> group;
  uint64_t end = 0;
  for (auto [begin, run] : sorted) {
    if (begin >= end && !group.empty()) {
      search.replay(group);
      group.clear();
    }
    group.push_back(run);
    end = std::max(end, run->end());
  }
  if (!group.empty())
    search.replay(group);
}
