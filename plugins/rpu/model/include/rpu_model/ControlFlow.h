// Where a thread is: in the grid, and in the kernel's branches and loops.
#pragma once

namespace rpu_model {
struct BlockIndex {
  unsigned short x, y, z;
};
BlockIndex currentBlock();
unsigned short currentThread();

/// Lives as long as a thread is in one side of an `if`.
class Branch {
public:
  explicit Branch(bool taken);
  ~Branch();
  explicit operator bool() const { return taken; }

private:
  bool taken;
};

/// Lives as long as a thread is in a `for`.
class Loop {
public:
  Loop();
  ~Loop();
  void beginIteration();
};
} // namespace rpu_model
