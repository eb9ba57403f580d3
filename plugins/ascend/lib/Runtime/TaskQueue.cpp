#include "Runtime/TaskQueue.h"

#include <cstdio>
#include <dlfcn.h>
#include <stdexcept>

namespace flagtree::ascend {

using Enqueue = void(const char *name, std::function<int()> task);

static Enqueue *findEnqueue() {
  static void *symbol = [] {
    void *library = dlopen("libtorch_npu.so", RTLD_LAZY | RTLD_NOLOAD);
    return library ? dlsym(library, "_Z14opcommand_callPKcSt8functionIFivEE")
                   : nullptr;
  }();
  return reinterpret_cast<Enqueue *>(symbol);
}

bool hasTaskQueue() { return findEnqueue(); }

void enqueue(std::function<void()> task) {
  findEnqueue()("TritonKernel", [task = std::move(task)] {
    try {
      task();
      return 0;
    } catch (const std::exception &error) {
      std::fprintf(stderr, "flagtree: %s\n", error.what());
      return 1;
    }
  });
}

} // namespace flagtree::ascend
