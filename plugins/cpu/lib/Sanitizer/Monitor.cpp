#include "Sanitizer/Monitor.h"
#include "Sanitizer/Events.h"

#include <cstring>
#include <numeric>

using namespace flagtree::cpu;

static constexpr size_t kMostLoggedBytes = size_t(2) << 30;
static std::atomic<uint64_t> launches;

struct Monitor::Access {
  int64_t number;
  const Site &site;
  Plan plan;
  Log &log;
  /// The tile of a store.
  const char *value = nullptr;
  int argument = site.argument;
  bool isInside = false, leavesStorage = false;
  std::optional<Finding> outside = {};
  llvm::SmallVector<uint64_t> released = {};
};

Monitor::Monitor(std::vector<Site> givenSites,
                 std::vector<std::optional<Tensor>> arguments,
                 std::array<uint32_t, 3> grid)
    : sites(std::move(givenSites)), arguments(std::move(arguments)), grid(grid),
      serial(++launches), plans(sites.size()),
      order(uint64_t(grid[0]) * grid[1] * grid[2]) {
  if (grid == std::array<uint32_t, 3>{1, 1, 1})
    return;
  for (auto [site, plan] : llvm::zip_equal(sites, plans)) {
    for (const Site &other : sites) {
      if (!mayAlias(site, other))
        continue;
      plan.isLogged |= conflict(site, other);
      plan.releases |= (site.kind == Site::Atomic && other.acquires) ||
                       (site.kind == Site::Store && other.waits);
    }
  }
}

bool Monitor::mayAlias(const Site &first, const Site &second) const {
  if (first.argument < 0 || second.argument < 0)
    return true;
  const auto &left = arguments[first.argument],
             &right = arguments[second.argument];
  return !left || !right || left->span.overlaps(right->span);
}

Log &Monitor::getLog(uint64_t program) {
  static thread_local std::pair<uint64_t, Log *> own;
  if (own.first != serial) {
    std::lock_guard lock(mutex);
    own = {serial, &logs.emplace_back()};
    ++logCount;
  }
  Log &log = *own.second;
  if (log.program != program) {
    log.program = log.epoch = program;
    log.lastRelease.reset();
  }
  return log;
}

int Monitor::findArgument(Bytes bytes) const {
  for (auto [index, tensor] : llvm::enumerate(arguments))
    if (tensor && tensor->contains(bytes))
      return index;
  return -1;
}

void Monitor::record(const Finding &finding) {
  std::lock_guard lock(mutex);
  Finding &kept =
      findings
          .try_emplace({finding.kind, finding.lane.site, finding.other.site},
                       finding)
          .first->second;
  if (finding.lane.program < kept.lane.program)
    kept = finding;
}

void Monitor::checkBounds(Access &access, uint64_t address, int64_t count,
                          int64_t lane, int64_t laneStep) {
  int64_t size = access.site.elementBytes;
  Bytes bytes{address, address + count * size};
  // Without a known argument, it is the one in which a row starts.
  if (access.site.argument < 0)
    access.argument = findArgument({address, address + size});
  if (access.argument < 0 || !arguments[access.argument])
    return;
  const Tensor &tensor = *arguments[access.argument];
  if (tensor.contains(bytes) ||
      (access.site.argument < 0 && findArgument(bytes) >= 0))
    return;
  access.leavesStorage |= !tensor.storage.contains(bytes);
  if (access.outside)
    return;
  for (; tensor.contains({address, address + size}); address += size)
    lane += laneStep;
  access.outside = {Finding::Outside,
                    {access.number, access.log.program, lane},
                    {},
                    address,
                    access.argument};
}

void Monitor::visit(Access &access, uint64_t address, int64_t count,
                    int64_t lane, int64_t laneStep) {
  if (!access.isInside)
    checkBounds(access, address, count, lane, laneStep);
  int64_t size = access.site.elementBytes;
  for (int64_t i = 0; access.plan.releases && i < count; ++i)
    access.released.push_back(address + i * size);
  if (!access.plan.isLogged)
    return;
  char *copy = access.value ? access.log.allocate(count * size) : nullptr;
  if (copy && laneStep == 1)
    std::memcpy(copy, access.value + lane * size, count * size);
  for (int64_t i = 0; copy && laneStep != 1 && i < count; ++i)
    std::memcpy(copy + i * size, access.value + (lane + i * laneStep) * size,
                size);
  access.log.runs.push_back({address, access.log.program, access.log.epoch,
                             copy, uint32_t(count * size),
                             uint32_t(access.number), uint32_t(lane),
                             uint32_t(laneStep)});
}

namespace {
struct Window {
  Window(const Site &site, const int64_t *words)
      : site(site), rank(site.shape.size()), base(words[0]), strides(words + 1),
        lower(strides + rank), upper(lower + rank) {}

  /// Nothing if it is empty. One that wraps around is all of memory.
  std::optional<Bytes> getExtent() const {
    __int128 first = base, last = base;
    for (int dim = 0; dim < rank; ++dim) {
      if (lower[dim] >= upper[dim])
        return std::nullopt;
      __int128 step = __int128(strides[dim]) * site.elementBytes;
      first += step * (step < 0 ? upper[dim] - 1 : lower[dim]);
      last += step * (step < 0 ? lower[dim] : upper[dim] - 1);
    }
    last += site.elementBytes;
    return first < 0 || last > UINT64_MAX
               ? Bytes{0, UINT64_MAX}
               : Bytes{uint64_t(first), uint64_t(last)};
  }

  /// Calls `visit(address, count, lane, laneStep)` on each row of adjacent
  /// elements, or else on each element.
  template <typename Visit> void forEachRun(Visit visit) const {
    int along = rank - 1;
    int64_t laneStep = 1;
    for (; along >= 0 && (strides[along] != 1 || site.shape[along] == 1);
         --along)
      laneStep *= site.shape[along];
    int64_t count = along < 0 ? 1 : upper[along] - lower[along];
    auto descend = [&](auto &self, int dim, uint64_t address, int64_t lane) {
      if (dim == rank)
        return visit(address, count, lane, laneStep);
      for (int64_t i = lower[dim], end = dim == along ? i + 1 : upper[dim];
           i < end; ++i)
        self(self, dim + 1,
             address + uint64_t(strides[dim]) * i * site.elementBytes,
             lane * site.shape[dim] + i);
    };
    descend(descend, 0, base, 0);
  }

  const Site &site;
  int rank;
  uint64_t base;
  const int64_t *strides, *lower, *upper;
};
} // namespace

void Monitor::observeWindow(Access &access, const int64_t *words,
                            bool *answer) {
  if (answer)
    *answer = true;
  Window window(access.site, words + 1);
  std::optional<Bytes> extent = words[0] ? window.getExtent() : std::nullopt;
  if (!extent)
    return;
  if (answer)
    access.value = reinterpret_cast<const char *>(window.upper[window.rank]);
  if (access.argument >= 0) {
    const auto &tensor = arguments[access.argument];
    access.isInside = !tensor || tensor->contains(*extent);
  }
  if (access.isInside && !access.plan.isLogged && !access.plan.releases)
    return;
  int spilled = -1;
  window.forEachRun([&](auto... run) {
    visit(access, run...);
    if (access.leavesStorage && spilled < 0)
      spilled = access.argument;
  });
  if (!answer || spilled < 0)
    return;
  // The rest of the process must survive, to tell of this.
  *answer = false;
  int64_t size = access.site.elementBytes;
  window.forEachRun(
      [&](uint64_t address, int64_t count, int64_t lane, int64_t laneStep) {
        for (; count-- > 0; address += size, lane += laneStep)
          if (arguments[spilled]->storage.contains({address, address + size}))
            std::memcpy(reinterpret_cast<void *>(address),
                        access.value + lane * size, size);
      });
}

static int64_t countLanes(const Site &site) {
  return std::accumulate(site.shape.begin(), site.shape.end(), int64_t(1),
                         std::multiplies());
}

void Monitor::observeLanes(Access &access, const int64_t *words, bool *answer) {
  auto *addresses = reinterpret_cast<const uint64_t *>(words[0]);
  auto *mask = reinterpret_cast<const bool *>(words[1]);
  int64_t lanes = countLanes(access.site), size = access.site.elementBytes;
  if (access.site.kind == Site::Store)
    access.value = reinterpret_cast<const char *>(words[2]);
  if (answer)
    std::memcpy(answer, mask, lanes);
  // A program that spins on a lock has nothing new to tell.
  if (lanes == 1 && access.site.kind == Site::Atomic &&
      access.log.lastRelease == std::pair(access.number, addresses[0]))
    return;
  if (access.argument >= 0 && !access.plan.isLogged && !access.plan.releases) {
    Bytes extent{UINT64_MAX, 0};
    for (int64_t lane = 0; lane < lanes; ++lane)
      if (mask[lane])
        extent = {std::min(extent.begin, addresses[lane]),
                  std::max(extent.end, addresses[lane])};
    const auto &tensor = arguments[access.argument];
    if (!tensor || tensor->contains({extent.begin, extent.end + size}))
      return;
  }
  for (int64_t lane = 0, end; lane < lanes; lane = end) {
    for (end = lane + 1; end < lanes && mask[end] == mask[lane] &&
                         addresses[end] == addresses[end - 1] + size;)
      ++end;
    if (!mask[lane])
      continue;
    visit(access, addresses[lane], end - lane, lane, 1);
    if (answer && std::exchange(access.leavesStorage, false))
      for (int64_t i = lane; i < end; ++i)
        answer[i] = arguments[access.argument]->storage.contains(
            {addresses[i], addresses[i] + size});
  }
}

void Monitor::observe(const Observation &observation) {
  auto [x, y, z] = observation.program;
  uint64_t program = (uint64_t(z) * grid[1] + y) * grid[0] + x;
  auto event = Event(observation.values()[0]);
  int64_t number = observation.values()[1];
  const int64_t *words = observation.values() + 2;
  if (event == Event::Marks) {
    llvm::ArrayRef marks(reinterpret_cast<const Mark *>(words[0]), words[1]);
    if (std::accumulate(marks.begin(), marks.end(), Mark(), std::bit_or())) {
      auto *mark = llvm::find_if(marks, [](Mark each) { return each != 0; });
      Lane lane{number, program, mark - marks.begin()};
      record({Finding::Marked, lane, {*mark - 1, program, 0}, 0, -1});
    }
    return;
  }
  Log &log = getLog(program);
  if (event == Event::Acquire) {
    llvm::SmallVector<uint64_t> addresses;
    for (int64_t lane = 0, end = countLanes(sites[number]); lane < end; ++lane)
      if (reinterpret_cast<const bool *>(words[1])[lane])
        addresses.push_back(reinterpret_cast<const uint64_t *>(words[0])[lane]);
    if (log.lastRelease && log.lastRelease->first != number)
      log.lastRelease.reset();
    log.epoch = order.acquire(log.epoch, addresses);
    return;
  }
  Access access{number, sites[number], plans[number], log};
  if (isFull.load(std::memory_order_relaxed))
    access.plan = {};
  else if (log.countBytes() * logCount > kMostLoggedBytes)
    isFull = true;
  if (log.lastRelease && log.lastRelease->first != number)
    log.lastRelease.reset();
  if (event == Event::Window)
    observeWindow(access, words, observation.answer);
  else
    observeLanes(access, words, observation.answer);
  if (access.outside)
    record(*access.outside);
  if (!access.released.empty())
    log.epoch = order.release(log.epoch, access.released);
  if (access.released.size() == 1 && !access.outside)
    log.lastRelease = {number, access.released.front()};
}

std::vector<Finding> Monitor::finish() {
  std::vector<Run> runs;
  for (Log &log : logs) {
    if (runs.empty())
      runs.swap(log.runs);
    llvm::append_range(runs, std::exchange(log.runs, {}));
  }
  findRaces(runs, sites, order, [&](Lane lane, Lane other, uint64_t address) {
    int argument = sites[lane.site].argument;
    if (argument < 0)
      argument = findArgument({address, address + 1});
    // Where an access has left its tensor, that is the fault to tell of.
    auto isOutside = [&](Lane side) {
      int own = sites[side.site].argument;
      return own >= 0 && arguments[own] &&
             !arguments[own]->contains({address, address + 1});
    };
    if (!isOutside(lane) && !isOutside(other))
      record({Finding::Race, lane, other, address, argument});
  });
  logs.clear();
  auto all = llvm::make_second_range(findings);
  return {all.begin(), all.end()};
}
