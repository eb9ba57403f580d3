// Runs blocks on 16 threads in lockstep.
#pragma once

#include "Thread.h"
#include "rpu_model/ControlFlow.h"
#include "rpu_model/Program.h"

#include <memory>

namespace rpu_model {
/// One exists at a time, for one launch.
class Warp {
public:
  static Warp *current;

  /// `concurrent` says whether the hardware may run several blocks at once.
  Warp(const Program &program, const uint16_t *slots, bool concurrent);
  ~Warp();

  /// Throws std::runtime_error on a fault.
  void run(BlockIndex index);

  /// Whether the block with that serial number could run beside this one.
  bool racesWith(uint32_t other) const {
    return concurrent && other >= firstSerial && other != serial;
  }

  BlockIndex block{};
  uint32_t serial = 0;
  Exchange exchanged{};

private:
  static void runKernel();
  /// Issues the earliest instruction that any thread waits at. False if all
  /// threads have returned.
  bool step();

  const Program &program;
  const uint16_t *slots;
  bool concurrent;
  uint32_t firstSerial;
  std::unique_ptr<Thread> threads[kThreads];
};
} // namespace rpu_model
