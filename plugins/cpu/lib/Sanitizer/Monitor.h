// Watches one launch of a sanitized kernel.

#ifndef FLAGTREE_CPU_SANITIZER_MONITOR_H
#define FLAGTREE_CPU_SANITIZER_MONITOR_H

#include "Runtime/Kernel.h"
#include "Sanitizer/Log.h"

#include <atomic>
#include <list>
#include <map>

namespace flagtree::cpu {

class Monitor final : public Observer {
public:
  /// `arguments` has an entry for each of the kernel's, empty if no tensor.
  Monitor(std::vector<Site> sites, std::vector<std::optional<Tensor>> arguments,
          std::array<uint32_t, 3> grid);

  void observe(const Observation &observation) override;

  /// After the launch. Of each site or pair of sites, it has one finding.
  std::vector<Finding> finish();
  /// Whether the log was full, so that later accesses were left out of it.
  bool isIncomplete() const { return isFull; }

private:
  /// One observation of an access, and what is to be done with its runs.
  struct Access;
  struct Plan {
    bool isLogged = false, releases = false;
  };

  Log &getLog(uint64_t program);
  bool mayAlias(const Site &first, const Site &second) const;
  void observeWindow(Access &access, const int64_t *words, bool *answer);
  void observeLanes(Access &access, const int64_t *words, bool *answer);
  void visit(Access &access, uint64_t address, int64_t count, int64_t lane,
             int64_t laneStep);
  void checkBounds(Access &access, uint64_t address, int64_t count,
                   int64_t lane, int64_t laneStep);
  /// The argument with these bytes among its elements, or -1.
  int findArgument(Bytes bytes) const;
  void record(const Finding &finding);

  const std::vector<Site> sites;
  const std::vector<std::optional<Tensor>> arguments;
  const std::array<uint32_t, 3> grid;
  /// Tells a thread that its log is of an earlier launch.
  const uint64_t serial;
  std::vector<Plan> plans;
  Order order;
  std::atomic<bool> isFull = false;
  std::atomic<size_t> logCount = 0;
  std::mutex mutex;
  std::list<Log> logs;
  std::map<std::tuple<int, int64_t, int64_t>, Finding> findings;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SANITIZER_MONITOR_H
