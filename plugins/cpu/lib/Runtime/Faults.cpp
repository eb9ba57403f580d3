#include "Runtime/Faults.h"

#include "llvm/Support/SaveAndRestore.h"

#include <csetjmp>
#include <csignal>
#include <mutex>

static thread_local sigjmp_buf *recovery = nullptr;
static thread_local uintptr_t faultAddress;
static struct sigaction previousSegv, previousBus;

static void onFault(int signal, siginfo_t *info, void *) {
  bool wasSent = info->si_code <= 0;
  if (recovery && !wasSent) {
    faultAddress = reinterpret_cast<uintptr_t>(info->si_addr);
    siglongjmp(*recovery, 1);
  }
  // On return the instruction faults again, now into the earlier handler.
  sigaction(signal, signal == SIGSEGV ? &previousSegv : &previousBus, nullptr);
  if (wasSent)
    raise(signal);
}

void flagtree::cpu::catchFaults() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action = {};
    action.sa_sigaction = onFault;
    // Without SA_NODEFER, each launch would have to save the signal mask.
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &previousSegv);
    sigaction(SIGBUS, &action, &previousBus);
  });
}

std::optional<uintptr_t>
flagtree::cpu::runCatchingFaults(llvm::function_ref<void()> work) {
  sigjmp_buf buffer;
  if (sigsetjmp(buffer, /*savemask=*/0)) {
    recovery = nullptr;
    return faultAddress;
  }
  recovery = &buffer;
  work();
  recovery = nullptr;
  return std::nullopt;
}

void flagtree::cpu::runWithoutCatching(llvm::function_ref<void()> work) {
  llvm::SaveAndRestore<sigjmp_buf *> outside(recovery, nullptr);
  work();
}
