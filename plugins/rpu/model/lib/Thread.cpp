#include "Thread.h"
#include "Half.h"

#include <algorithm>
#include <stdexcept>

using namespace rpu_model;

static constexpr int kVectorLimit = 400;
static const char *const kFenceNames[kUnits] = {
    "fenceVld", "fenceVst", "fenceValu", "fenceVsfu", "fenceVmat"};

Thread *Thread::current = nullptr;

Entry::Entry() : self(this), readUntil{}, writtenUntil{} {
  std::fill_n(lanes, kLanes, kPoison);
  if (!Thread::current)
    throw std::runtime_error("a vector is declared outside the kernel");
  if (++Thread::current->vectorCount > kVectorLimit)
    throw std::runtime_error(
        "the kernel declares more than the 400 vectors of vector memory");
}

Entry::~Entry() {
  self = nullptr;
  --Thread::current->vectorCount;
}

Thread &Thread::begin(const char *instruction, Site site, Unit unit,
                      Timing timing) {
  current->instruction = instruction;
  current->site = site;
  current->unit = unit;
  current->timing = timing;
  return *current;
}

Entry *Thread::locate(const Vector &vector, int offset) {
  int64_t index = offset;
  for (int i = 0; i < vector.steps.count; ++i)
    index +=
        int64_t(*vector.steps.first[i].counter) * vector.steps.first[i].step;
  int width = vector.element == Element::I32 ? 2 : 1;
  auto *entry = reinterpret_cast<Entry *>(uintptr_t(vector.base) +
                                          index * width * sizeof(Entry));
  ptrdiff_t place = fiber.offsetOf(entry, width * sizeof(Entry));
  if (place < 0 || entry->self != entry ||
      entry[width - 1].self != entry + width - 1)
    fault("a vector lies outside the arrays in vector memory");
  requireUniform(place);
  return entry;
}

Lanes Thread::read(Entry &entry) {
  for (int other = 0; other < kUnits; ++other)
    if (entry.writtenUntil[other] == fences[other])
      fault("reads an asynchronous result before %s", kFenceNames[other]);
  if (timing == Timing::Async)
    entry.readUntil[unit] = fences[unit];
  Lanes values;
  std::copy_n(entry.lanes, kLanes, values.begin());
  return values;
}

Lanes Thread::read(const Operand &operand, int offset) {
  if (operand.base)
    return read(*locate(operand, offset));
  // The hardware would step on to other scalar registers.
  if (offset != 0)
    fault("the Tstep of a scalar operand must be 0");
  Lanes values;
  values.fill(operand.scalar);
  return values;
}

void Thread::write(Entry &entry, const Lanes &values, uint16_t lanes) {
  // A unit keeps its own instructions in order.
  for (int other = 0; other < kUnits; ++other)
    if (other != unit && (entry.readUntil[other] == fences[other] ||
                          entry.writtenUntil[other] == fences[other]))
      fault("overwrites a vector that is in use until %s", kFenceNames[other]);
  if (timing == Timing::Async)
    entry.writtenUntil[unit] = fences[unit];
  for (int lane = 0; lane < kLanes; ++lane)
    if (lanes >> lane & 1)
      entry.lanes[lane] = values[lane];
}

void Thread::requireElement(const Vector &vector, Element element) const {
  static const char *const names[] = {"f16", "i16", "i32"};
  if (vector.element != element)
    fault("an operand is %s, where public code shows only %s",
          names[int(vector.element)], names[int(element)]);
}

void Thread::fence(Unit fenced) {
  ++fences[fenced];
  if (fenced != Vld && fenced != Vst)
    return;
  uint16_t Users::*holders = fenced == Vld ? &Users::loading : &Users::storing;
  for (const Access &access : accesses[fenced])
    for (int lane = 0; access.lanes >> lane; ++lane)
      if (access.lanes >> lane & 1)
        access.users[lane].*holders &= ~(1 << id);
  accesses[fenced].clear();
  if (fenced == Vst)
    asyncStore.reset();
}

static void fence(Unit unit, short pending, Site site) {
  Thread &thread = Thread::begin(kFenceNames[unit], site);
  if (pending != 0)
    thread.fault("public code shows only the argument 0");
  thread.meet();
  thread.fence(unit);
}

void rpu::fenceVld(short pending, Site site) { fence(Vld, pending, site); }
void rpu::fenceVst(short pending, Site site) { fence(Vst, pending, site); }
void rpu::fenceValu(short pending, Site site) { fence(Valu, pending, site); }
void rpu::fenceVsfu(short pending, Site site) { fence(Vsfu, pending, site); }
void rpu::fenceVmat(short pending, Site site) { fence(Vmat, pending, site); }
