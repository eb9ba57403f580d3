// The load and store units: between vector memory and the scratchpad or DDR.

#include "Half.h"
#include "Warp.h"

#include <cinttypes>

using namespace rpu_model;
using rpu::__AGran;

/// A step through memory, in bytes.
static int64_t stepBytes(const Thread &thread, const Address &address,
                         int64_t step, __AGran granularity) {
  if (granularity == __AGran::a_g1B)
    return step;
  if (address.inDdr && step != 0)
    thread.fault("public code steps through DDR only with a_g1B");
  return 2 * step;
}

static int64_t resolve(Thread &thread, const Address &address, int offset) {
  if (address.inDdr)
    thread.requireUniform(address.base);
  int64_t byte = address.base + (address.inDdr ? 1 : 2) * int64_t(offset);
  for (int i = 0; i < address.steps.count; ++i) {
    const LoopStepInfo &loop = address.steps.first[i];
    byte +=
        *loop.counter * stepBytes(thread, address, loop.step, loop.granularity);
  }
  return byte;
}

/// The buffer that holds all of `lanes`, which start at `byte`.
static Allocation &findBuffer(const Thread &thread, bool inDdr, int64_t byte,
                              uint16_t lanes) {
  int alignment = inDdr ? 32 : 2;
  if (byte % alignment)
    thread.fault("address %#" PRIx64 " is not a multiple of %d", byte,
                 alignment);
  Allocation *buffer =
      Allocation::find(inDdr ? Space::Ddr : Space::Scratchpad, byte);
  if (!buffer)
    thread.fault("address %#" PRIx64 " is in no %s buffer", byte,
                 inDdr ? "DDR" : "scratchpad");
  int lastLane = 31 - __builtin_clz(lanes);
  if (byte + 2 * lastLane >= buffer->end())
    thread.fault("lane %d is past the end of a buffer of %zu bytes", lastLane,
                 2 * buffer->words.size());
  buffer->users.resize(buffer->words.size());
  return *buffer;
}

static uint16_t loadWord(const Thread &thread, uint16_t word, Users &users) {
  if (users.storing)
    thread.fault("loads what was stored, before fenceVst");
  if (Warp::current->racesWith(users.writer))
    thread.fault("loads what another block stored");
  if (thread.timing == Timing::Async)
    users.loading |= 1 << thread.id;
  return word;
}

static void storeWord(const Thread &thread, uint16_t &word, Users &users,
                      uint16_t value) {
  if (users.loading)
    thread.fault("overwrites what is being loaded, before fenceVld");
  if (word != value && Warp::current->racesWith(users.writer))
    thread.fault("overwrites what another block stored");
  users.storing |= 1 << thread.id;
  users.writer = Warp::current->serial;
  word = value;
}

/// Moves one vector, in the direction of the thread's current unit.
static void transfer(Thread &thread, const Vector &vector, int vectorOffset,
                     bool inDdr, int64_t byte, uint16_t lanes) {
  bool isStore = thread.unit == Vst, isAsync = thread.timing == Timing::Async;
  if (isStore || vector.element != Element::I16)
    thread.requireElement(vector, Element::F16);
  Entry &entry = *thread.locate(vector, vectorOffset);
  thread.meet();

  // No public kernel shows whether a masked load keeps the other lanes.
  Lanes values;
  values.fill(kPoison);
  if (isStore)
    values = thread.read(entry);
  if (lanes) {
    Allocation &buffer = findBuffer(thread, inDdr, byte, lanes);
    size_t first = (byte - buffer.address) / 2;
    uint16_t *words = &buffer.words[first];
    Users *users = &buffer.users[first];
    if (isStore || isAsync)
      thread.accesses[thread.unit].push_back({users, lanes});
    for (int lane = 0; lanes >> lane; ++lane) {
      if (!(lanes >> lane & 1))
        continue;
      if (isStore)
        storeWord(thread, words[lane], users[lane], values[lane]);
      else
        values[lane] = loadWord(thread, words[lane], users[lane]);
    }
    buffer.writtenByDevice |= isStore;
  }
  if (!isStore)
    thread.write(entry, values);
  else if (isAsync)
    thread.asyncStore = thread.site;
}

static void execute(Thread &thread, const Vector &vector,
                    const Address &address, int offset, uint16_t lanes) {
  transfer(thread, vector, 0, address.inDdr, resolve(thread, address, offset),
           lanes);
}

static void repeat(Thread &thread, const Vector &vector, const Address &address,
                   int offset) {
  auto bytes = [&](int dimension) {
    const Repeat::Steps &steps = *thread.repeats[thread.unit].steps[dimension];
    return stepBytes(thread, address, steps.operands[1], steps.granularity);
  };
  int64_t start = resolve(thread, address, offset);
  thread.repeat([&](int i, int j) {
    transfer(thread, vector, thread.advances(i, j)[0], address.inDdr,
             start + i * bytes(0) + j * bytes(1), kAllLanes);
  });
}

void rpu::vldExecute(Vector to, Address from, int offset,
                     const LoopStrbLPAttr *mask, Site site) {
  execute(Thread::begin(__func__, site, Vld), to, from, offset, lanesOf(mask));
}
void rpu::vldExecute_async(Vector to, Address from, int offset, Site site) {
  execute(Thread::begin(__func__, site, Vld, Timing::Async), to, from, offset,
          kAllLanes);
}
void rpu::vldRepeat(Vector to, Address from, int offset, Site site) {
  repeat(Thread::begin(__func__, site, Vld), to, from, offset);
}
void rpu::vldRepeat_async(Vector to, Address from, int offset, Site site) {
  repeat(Thread::begin(__func__, site, Vld, Timing::Async), to, from, offset);
}

void rpu::vstExecute(Vector from, Address to, int offset,
                     const LoopStrbLPAttr *mask, Site site) {
  execute(Thread::begin(__func__, site, Vst), from, to, offset, lanesOf(mask));
}
void rpu::vstExecute_async(Vector from, Address to, int offset, Site site) {
  execute(Thread::begin(__func__, site, Vst, Timing::Async), from, to, offset,
          kAllLanes);
}
void rpu::vstRepeat(Vector from, Address to, int offset, Site site) {
  repeat(Thread::begin(__func__, site, Vst), from, to, offset);
}
void rpu::vstRepeat_async(Vector from, Address to, int offset, Site site) {
  repeat(Thread::begin(__func__, site, Vst, Timing::Async), from, to, offset);
}
