#include "Runtime/Threads.h"

#include "llvm/Support/ThreadPool.h"

#include <atomic>
#include <dlfcn.h>
#include <fstream>
#include <pthread.h>
#include <sstream>

using Work = llvm::function_ref<void()>;
using Parallel = void (*)(void (*)(void *), void *, unsigned, unsigned);

static std::atomic<int (*)()> getOpenMPThreads;
static std::atomic<Parallel> runOpenMP;
static std::atomic<llvm::DefaultThreadPool *> ownPool;

/// OpenMP's threads are gone in the child of a fork, and waiting for them
/// hangs.
static bool isForkedChild() {
  constexpr unsigned kForkedWithoutExec = 0x40, kFieldsBeforeFlags = 6;
  std::string line, skipped;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (unsigned i = 0; i < kFieldsBeforeFlags; ++i)
    fields >> skipped;
  unsigned flags = 0;
  return !(fields >> flags) || (flags & kForkedWithoutExec);
}

void flagtree::cpu::findOpenMP() {
  static bool forked = [] {
    pthread_atfork(nullptr, nullptr, [] {
      forked = true;
      runOpenMP = nullptr;
      // Destroying the pool would wait for threads that no longer exist.
      ownPool = nullptr;
    });
    return isForkedChild();
  }();
  getOpenMPThreads =
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
  if (!forked)
    runOpenMP =
        reinterpret_cast<Parallel>(dlsym(RTLD_DEFAULT, "GOMP_parallel"));
}

unsigned flagtree::cpu::countThreads() {
  if (auto *count = getOpenMPThreads.load())
    return count();
  static const unsigned count = [] {
    const char *setting = std::getenv("OMP_NUM_THREADS");
    int wanted = setting ? std::atoi(setting) : 0;
    return llvm::hardware_concurrency(std::max(wanted, 0))
        .compute_thread_count();
  }();
  return count;
}

static llvm::DefaultThreadPool &getOwnPool() {
  // The pool starts threads only as tasks need them.
  constexpr unsigned kMaxThreads = 1024;
  llvm::DefaultThreadPool *pool = ownPool;
  if (pool)
    return *pool;
  auto made = std::make_unique<llvm::DefaultThreadPool>(
      llvm::hardware_concurrency(kMaxThreads));
  return ownPool.compare_exchange_strong(pool, made.get()) ? *made.release()
                                                           : *pool;
}

void flagtree::cpu::runOnThreads(unsigned count, Work work) {
  if (count <= 1)
    return work();
  if (Parallel parallel = runOpenMP)
    return parallel([](void *work) { (*static_cast<Work *>(work))(); }, &work,
                    count, 0);
  llvm::ThreadPoolTaskGroup helpers(getOwnPool());
  for (unsigned i = 1; i < count; ++i)
    helpers.async(work);
  work();
  helpers.wait();
}
