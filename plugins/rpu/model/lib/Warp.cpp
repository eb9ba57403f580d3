#include "Warp.h"

#include <cstdarg>
#include <cstdio>
#include <limits>
#include <stdexcept>

using namespace rpu_model;

Warp *Warp::current = nullptr;
static uint32_t nextSerial = 1;

Warp::Warp(const Program &program, const uint16_t *slots, bool concurrent)
    : program(program), slots(slots), concurrent(concurrent),
      firstSerial(nextSerial) {
  for (int id = 0; id < kThreads; ++id)
    threads[id] = std::make_unique<Thread>(id, runKernel);
  current = this;
}

Warp::~Warp() {
  // After a fault, threads still hold memory that the next launch will use.
  for (auto &thread : threads) {
    thread->fence(Vld);
    thread->fence(Vst);
  }
  current = nullptr;
  Thread::current = nullptr;
}

void Warp::runKernel() {
  Thread &thread = *Thread::current;
  static_cast<Registers &>(thread) = Registers();
  thread.accumulator.fill(std::numeric_limits<float>::quiet_NaN());
  thread.path = {0};
  current->program.run(current->slots);
  if (thread.asyncStore)
    Thread::begin("vst", *thread.asyncStore)
        .fault("the kernel returns before fenceVst");
  thread.fence(Vld);
  thread.fence(Vst);
  thread.path.clear();
  thread.fiber.suspend();
}

static void resume(Thread &thread) {
  Thread::current = &thread;
  thread.fiber.resume();
}

void Warp::run(BlockIndex index) {
  block = index;
  serial = nextSerial++;
  for (auto &thread : threads)
    resume(*thread);
  while (step()) {
  }
}

bool Warp::step() {
  Thread *group[kThreads];
  int count = 0;
  for (auto &thread : threads) {
    if (thread->path.empty())
      continue;
    if (count && thread->path != group[0]->path) {
      if (group[0]->path < thread->path)
        continue;
      count = 0;
    }
    group[count++] = thread.get();
  }
  if (count == 0)
    return false;

  const Thread &first = *group[0];
  for (int i = 1; i < count; ++i) {
    const Thread &other = *group[i];
    if (other.site.line != first.site.line ||
        other.instruction != first.instruction ||
        !other.offered != !first.offered)
      other.fault("thread %d is at line %d instead: threads may part only at "
                  "`if` and `for`",
                  first.id, first.site.line);
    if (other.signature != first.signature)
      other.fault("vector addresses, lane selectors, DDR bases, Tsizes and "
                  "scales must be the same as in thread %d",
                  first.id);
  }
  if (first.offered) {
    if (count != kThreads)
      first.fault("needs all 16 threads, and has %d", count);
    for (int id = 0; id < kThreads; ++id)
      for (int word = 0; word < kLanes; ++word)
        exchanged[word][id] = (*group[id]->offered)[word];
  }
  for (int i = 0; i < count; ++i)
    resume(*group[i]);
  return true;
}

void Thread::meet() {
  ++path.back();
  fiber.suspend();
  signature = 0;
}

const Exchange &Thread::exchange(const Words &words) {
  offered = &words;
  meet();
  offered = nullptr;
  return Warp::current->exchanged;
}

void Thread::fault(const char *format, ...) const {
  char cause[256], message[4096];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  BlockIndex block = Warp::current->block;
  std::snprintf(message, sizeof message,
                "%s:%d: %s: %s (block %d,%d,%d, thread %d)", site.file,
                site.line, instruction, cause, block.x, block.y, block.z, id);
  throw std::runtime_error(message);
}

BlockIndex rpu_model::currentBlock() { return Warp::current->block; }
unsigned short rpu_model::currentThread() { return Thread::current->id; }

static void enterScope(uint32_t side) {
  auto &path = Thread::current->path;
  ++path.back();
  path.push_back(side);
  path.push_back(0);
}

static void leaveScope() {
  auto &path = Thread::current->path;
  path.resize(path.size() - 2);
}

Branch::Branch(bool taken) : taken(taken) { enterScope(!taken); }
Branch::~Branch() { leaveScope(); }

Loop::Loop() {
  enterScope(0);
  ++Thread::current->loopDepth;
}

Loop::~Loop() {
  --Thread::current->loopDepth;
  leaveScope();
}

void Loop::beginIteration() {
  auto &path = Thread::current->path;
  ++path[path.size() - 2];
  path.back() = 0;
}
