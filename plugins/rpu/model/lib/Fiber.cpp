// swapcontext makes a system call, and a warp switches 32 times an instruction.
// So ucontext only enters a stack, and _longjmp, unchecked, does the switching.
#undef _FORTIFY_SOURCE

#include "Fiber.h"

#include <cstdint>
#include <new>
#include <sys/mman.h>
#include <ucontext.h>

using namespace rpu_model;

static constexpr size_t kStackBytes = 1 << 20, kGuardBytes = 1 << 16;
static Fiber *starting;

Fiber::Fiber(void (*body)()) : body(body) {
  void *pages = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (pages == MAP_FAILED)
    throw std::bad_alloc();
  mprotect(pages, kGuardBytes, PROT_NONE);
  stack = static_cast<char *>(pages) + kGuardBytes;
}

Fiber::~Fiber() { munmap(stack - kGuardBytes, kGuardBytes + kStackBytes); }

void Fiber::start() {
  Fiber &fiber = *starting;
  try {
    for (;;)
      fiber.body();
  } catch (...) {
    fiber.thrown = std::current_exception();
  }
  fiber.suspend();
}

void Fiber::resume() {
  if (_setjmp(outside)) {
    if (thrown)
      std::rethrow_exception(thrown);
    return;
  }
  if (started)
    _longjmp(inside, 1);
  started = true;
  starting = this;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = kStackBytes;
  context.uc_link = nullptr;
  makecontext(&context, start, 0);
  setcontext(&context);
}

void Fiber::suspend() {
  if (!_setjmp(inside))
    _longjmp(outside, 1);
}

ptrdiff_t Fiber::offsetOf(const void *object, size_t size) const {
  uintptr_t offset = uintptr_t(object) - uintptr_t(stack);
  return offset <= kStackBytes - size ? ptrdiff_t(offset) : -1;
}
