// A function with a stack of its own, which runs in turns with its caller.
#pragma once

#include <csetjmp>
#include <cstddef>
#include <exception>

namespace rpu_model {
class Fiber {
public:
  /// `body` is called again each time that it returns.
  explicit Fiber(void (*body)());
  ~Fiber();
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;

  /// Runs the body until it suspends. What it throws is thrown from here.
  void resume();
  void suspend();

  /// The distance of an object from the stack's end, or -1 if it is elsewhere.
  ptrdiff_t offsetOf(const void *object, size_t size) const;

private:
  static void start();

  void (*body)();
  char *stack;
  bool started = false;
  std::exception_ptr thrown;
  std::jmp_buf inside, outside;
};
} // namespace rpu_model
