#include "Runtime/Faults.h"

#include "llvm/Support/SaveAndRestore.h"

#include <csetjmp>
#include <csignal>
#include <mutex>
#include <unwind.h>

using flagtree::cpu::Fault;

static thread_local sigjmp_buf *recovery = nullptr;
static thread_local Fault fault;
static struct sigaction previousSegv, previousBus;

static _Unwind_Reason_Code addFrame(_Unwind_Context *frame, void *counter) {
  size_t &count = *static_cast<size_t *>(counter);
  int wasInterrupted = 0;
  uintptr_t next = _Unwind_GetIPInfo(frame, &wasInterrupted);
  // The frames of the handler come first.
  if (count > 0 || wasInterrupted)
    fault.instructions[count++] = next - !wasInterrupted;
  return count < fault.instructions.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void onFault(int signal, siginfo_t *info, void *) {
  bool wasSent = info->si_code <= 0;
  if (recovery && !wasSent) {
    fault = {reinterpret_cast<uintptr_t>(info->si_addr), {}};
    size_t count = 0;
    _Unwind_Backtrace(addFrame, &count);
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

std::optional<Fault>
flagtree::cpu::runCatchingFaults(llvm::function_ref<void()> work) {
  sigjmp_buf buffer, *const outer = recovery;
  if (sigsetjmp(buffer, /*savemask=*/0)) {
    recovery = outer;
    return fault;
  }
  recovery = &buffer;
  work();
  recovery = outer;
  return std::nullopt;
}

void flagtree::cpu::passOnFault(const Fault &caught) {
  fault = caught;
  siglongjmp(*recovery, 1);
}

void flagtree::cpu::runWithoutCatching(llvm::function_ref<void()> work) {
  llvm::SaveAndRestore<sigjmp_buf *> outside(recovery, nullptr);
  work();
}
