// A test double of the task queue in libtorch_npu.so. Tasks wait until the
// queue is drained, and then run on another thread.

#include <functional>
#include <thread>
#include <vector>

static std::vector<std::function<int()>> tasks;

void opcommand_call(const char *, std::function<int()> task) {
  tasks.push_back(std::move(task));
}

/// Returns how many tasks have failed.
extern "C" int drain() {
  int failures = 0;
  std::thread([&] {
    for (auto &task : tasks)
      failures += task() != 0;
  }).join();
  tasks.clear();
  return failures;
}
