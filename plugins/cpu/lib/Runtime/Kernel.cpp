#include "Runtime/Kernel.h"
#include "Runtime/Faults.h"
#include "Runtime/Libdevice.h"
#include "Runtime/Processor.h"
#include "Runtime/Threads.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/ExecutionEngine/RuntimeDyld.h"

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
  if (name.consume_front("dot_"))
    return findDot(name);
  return llvm::StringSwitch<void *>(name)
      .Case("read_window", reinterpret_cast<void *>(readWindow))
      .Case("write_window", reinterpret_cast<void *>(writeWindow))
      .Case("transpose", reinterpret_cast<void *>(transpose))
      .Case("forget_packed", reinterpret_cast<void *>(forgetPacked))
      .Case("share_loop", reinterpret_cast<void *>(shareLoop))
      .Case("count_sharers", reinterpret_cast<void *>(countSharers))
      .Case("print", reinterpret_cast<void *>(print))
      .Case("observe", reinterpret_cast<void *>(observe))
      .Case("clock", reinterpret_cast<void *>(readClock))
      .Case("keep_running", reinterpret_cast<void *>(keepRunning))
      .Case("keep_waiting", reinterpret_cast<void *>(keepWaiting))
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
    foundWaiting |= address == reinterpret_cast<void *>(keepWaiting);
    foundSharing |= address == reinterpret_cast<void *>(shareLoop);
    foundObserving |= address == reinterpret_cast<void *>(observe);
    return {llvm::pointerToJITTargetAddress(address),
            llvm::JITSymbolFlags::Exported};
  }

  bool foundWaiting = false, foundSharing = false, foundObserving = false;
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
  auto loaded = linker.loadObject(**file);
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
  mayWait = resolver.foundWaiting;
  // Threads without a program may be needed for those that wait.
  sharesLoops = resolver.foundSharing && !mayWait;
  isObserved = resolver.foundObserving;
  debugInfo.emplace(**file, *loaded);
  catchFaults();
  findOpenMP();
}
