#include "Runtime/Kernel.h"
#include "Runtime/Faults.h"
#include "Runtime/Libdevice.h"
#include "Runtime/Threads.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/ExecutionEngine/RuntimeDyld.h"
#include "llvm/Support/FormatVariadic.h"

#include <atomic>
#include <chrono>
#include <cstring>

using namespace flagtree::cpu;

static int64_t readClock() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

/// Kernels reach nothing else in the process.
static void *findSymbol(llvm::StringRef name) {
  // LLVM itself calls some C functions, where an instruction is missing.
  name.consume_front("flagtree_");
  return llvm::StringSwitch<void *>(name)
      .Case("read_window", reinterpret_cast<void *>(readWindow))
      .Case("write_window", reinterpret_cast<void *>(writeWindow))
      .Case("transpose", reinterpret_cast<void *>(transpose))
      .Case("print", reinterpret_cast<void *>(print))
      .Case("clock", reinterpret_cast<void *>(readClock))
      .Case("memcpy", reinterpret_cast<void *>(std::memcpy))
      .Case("memmove", reinterpret_cast<void *>(std::memmove))
      .Case("memset", reinterpret_cast<void *>(std::memset))
      .Default(findLibdeviceFunction(name));
}

namespace {
struct Resolver : llvm::LegacyJITSymbolResolver {
  llvm::JITSymbol findSymbolInLogicalDylib(const std::string &) override {
    return nullptr;
  }
  llvm::JITSymbol findSymbol(const std::string &name) override {
    void *address = ::findSymbol(name);
    if (!address)
      return nullptr;
    return {llvm::pointerToJITTargetAddress(address),
            llvm::JITSymbolFlags::Exported};
  }
};
} // namespace

Kernel::Kernel(std::string name, llvm::StringRef object, int64_t scratchBytes)
    : name(std::move(name)), scratchBytes(scratchBytes) {
  auto fail = [&](const llvm::Twine &cause) {
    return std::runtime_error(
        ("cannot load the kernel " + this->name + ": " + cause).str());
  };
  auto file = llvm::object::ObjectFile::createObjectFile({object, this->name});
  if (!file)
    throw fail(llvm::toString(file.takeError()));
  Resolver resolver;
  llvm::RuntimeDyld linker(memory, resolver);
  linker.loadObject(**file);
  if (!linker.hasError())
    linker.resolveRelocations();
  if (linker.hasError())
    throw fail(linker.getErrorString());
  if (std::string cause; memory.finalizeMemory(&cause))
    throw fail(cause);
  function = reinterpret_cast<KernelFunction>(
      linker.getSymbolLocalAddress(kKernelSymbol));
  if (!function)
    throw fail("it has no entry point");
  catchFaults();
  findOpenMP();
}

/// This thread's memory for tiles, which only grows. Null if there is none
/// left.
static void *getScratch(int64_t bytes) {
  thread_local std::unique_ptr<void, decltype(&std::free)> scratch(nullptr,
                                                                   std::free);
  thread_local int64_t capacity = -1;
  if (bytes > capacity) {
    scratch.reset(
        std::aligned_alloc(kScratchAlignment, bytes + kScratchAlignment));
    capacity = scratch ? bytes : -1;
  }
  return scratch.get();
}

std::optional<std::string> Kernel::run(const uint64_t *arguments,
                                       std::array<uint32_t, 3> grid) const {
  uint64_t programs = uint64_t(grid[0]) * grid[1] * grid[2];
  unsigned threads = std::min<uint64_t>(countThreads(), programs);
  // Programs start in order, as on a GPU, so one may wait for an earlier one.
  uint64_t batch = std::max<uint64_t>(programs / (8 * threads), 1);
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> failed = false;
  std::string failure;

  runOnThreads(threads, [&] {
    void *scratch = getScratch(scratchBytes);
    const char *message = scratch ? nullptr : "out of memory for tiles";
    volatile uint32_t x = 0, y = 0, z = 0;
    std::optional<uintptr_t> fault = runCatchingFaults([&] {
      for (uint64_t first;
           !message && (first = next.fetch_add(batch)) < programs;) {
        x = first % grid[0];
        y = first / grid[0] % grid[1];
        z = first / grid[0] / grid[1];
        for (uint64_t left = std::min(batch, programs - first); left > 0;
             --left) {
          if (failed.load(std::memory_order_relaxed))
            return;
          message =
              function(arguments, scratch, grid[0], grid[1], grid[2], x, y, z);
          if (message)
            return;
          if (++x == grid[0] && (x = 0, ++y == grid[1]))
            y = 0, ++z;
        }
      }
    });
    if ((message || fault) && !failed.exchange(true))
      failure = llvm::formatv(
          "{0} (kernel {1}, program ({2}, {3}, {4}))",
          fault ? llvm::formatv("illegal memory access at {0:x}", *fault).str()
                : message,
          name, uint32_t(x), uint32_t(y), uint32_t(z));
  });
  return failed ? std::optional(failure) : std::nullopt;
}
