#include "Runtime/Helpers.h"

#include <chrono>
#include <thread>

using namespace flagtree::cpu;
using namespace std::chrono_literals;

struct alignas(kScratchAlignment) Helpers::Part {
  LoopFunction loop;
  const void *context;
  int64_t first, end;
  Desk *desk;
  std::atomic<bool> isDone;
  std::optional<Fault> fault;

  void run() {
    fault = runCatchingFaults([&] { loop(context, first, end); });
  }
};

Helpers::Part Helpers::idle, Helpers::working;

/// Spins until `holds`, and now and then lets other threads have the processor.
/// Only then does it ask `givesUp`.
static void spinUntil(llvm::function_ref<bool()> holds,
                      llvm::function_ref<bool()> givesUp) {
  constexpr unsigned kSpinsBetweenYields = 4096;
  for (unsigned spins = 1; !holds(); ++spins) {
    if (spins % kSpinsBetweenYields != 0)
      continue;
    if (givesUp())
      return;
    std::this_thread::yield();
  }
}

Helpers::Helpers(unsigned threads, unsigned spare)
    : desks(threads), spare(spare), present(spare) {
  for (unsigned i = 0; i < spare; ++i)
    desks[i].part = &idle;
}

void Helpers::help(llvm::function_ref<bool()> isNeeded) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kPatience = 2ms;
  unsigned number = arrivals++;
  Desk &desk = desks[number];
  if (number >= spare) {
    desk.part = &idle;
    ++present;
  }
  while (true) {
    Clock::time_point deadline = Clock::now() + kPatience;
    spinUntil([&] { return desk.part != &idle || !isNeeded(); },
              [&] { return Clock::now() > deadline; });
    // It stays if an offer was only taken back.
    if (desk.part == &idle && (!isNeeded() || Clock::now() > deadline) &&
        desk.change(&idle, nullptr))
      break;
    Part *part = desk.part;
    if (part == &idle || !desk.change(part, &working))
      continue;
    part->run();
    desk.part = &idle;
    part->isDone = true;
  }
  --present;
}

std::optional<Fault> Helpers::run(LoopFunction loop, const void *context,
                                  int64_t iterations, int64_t count) {
  // Successive loops give a helper the same part, which stays in its cache.
  std::vector<Part> parts(count);
  auto desk = desks.begin();
  for (int64_t i = 0; i < count; ++i) {
    Part &part = parts[i];
    part.loop = loop, part.context = context;
    part.first = iterations * i / count,
    part.end = iterations * (i + 1) / count;
    for (; i > 0 && !part.desk && desk != desks.end(); ++desk)
      if (desk->change(&idle, &part))
        part.desk = &*desk;
  }
  // A part that its helper has not begun by now is taken back.
  for (Part &part : parts)
    if (!part.desk || part.desk->change(&part, &idle)) {
      part.run();
      part.isDone = true;
    }
  std::optional<Fault> fault;
  for (Part &part : parts) {
    spinUntil([&] { return part.isDone.load(); }, [] { return false; });
    fault = fault ? fault : part.fault;
  }
  return fault;
}
