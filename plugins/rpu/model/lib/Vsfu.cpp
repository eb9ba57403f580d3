// The shuffle unit: moves bits between lanes and between threads.

#include "Thread.h"

#include <algorithm>

using namespace rpu_model;
using rpu::__ShuffleMode;

/// Meets the other threads, and gives this one's result.
static Lanes shuffle(Thread &thread, Lanes values, short selector,
                     __ShuffleMode mode) {
  thread.requireUniform(selector);
  if (mode == __ShuffleMode::Trs) {
    Words words;
    std::copy(values.begin(), values.end(), words.begin());
    const auto &column = thread.exchange(words)[thread.id];
    std::copy(column.begin(), column.end(), values.begin());
    return values;
  }
  thread.meet();
  if (mode == __ShuffleMode::Psel) {
    if (selector < 0 || selector >= kLanes)
      thread.fault("there is no lane %d", selector);
    values.fill(uint16_t(values[selector]));
  } else if (mode == __ShuffleMode::Pselr) {
    if (selector != 1 && selector != 2 && selector != 4 && selector != 8)
      thread.fault("public code shows Pselr only by 1, 2, 4 and 8");
    std::rotate(values.begin(), values.begin() + selector, values.end());
  }
  return values;
}

static void issue(Thread &thread, const Vector &to, const Operand &from,
                  const Operand &selector, __ShuffleMode mode,
                  const std::array<int, 3> &offsets = {}) {
  thread.requireElement(to, Element::F16);
  thread.requireElement(from, Element::F16);
  if (selector.base)
    thread.fault("public code shows only a scalar as the selector");
  Entry &entry = *thread.locate(to, offsets[0]);
  thread.write(entry, shuffle(thread, thread.read(from, offsets[1]),
                              thread.read(selector, offsets[2])[0], mode));
}

static void repeat(Thread &thread, const Vector &to, const Operand &from,
                   const Operand &selector, __ShuffleMode mode) {
  thread.repeat([&](int i, int j) {
    issue(thread, to, from, selector, mode, thread.advances(i, j));
  });
}

static uint16_t extract(const Vector &from, Element element, short lane,
                        __ShuffleMode mode, Site site) {
  Thread &thread = Thread::begin("vsfuScalar", site, Vsfu);
  thread.requireElement(from, element);
  if (mode != __ShuffleMode::Psel)
    thread.fault("public code shows only Psel");
  return shuffle(thread, thread.read(from), lane, mode)[0];
}

void rpu::vsfuExecute(Vector to, Operand from, Operand selector,
                      __ShuffleMode mode, Site site) {
  issue(Thread::begin(__func__, site, Vsfu), to, from, selector, mode);
}

void rpu::vsfuRepeat(Vector to, Operand from, Operand selector,
                     __ShuffleMode mode, Site site) {
  repeat(Thread::begin(__func__, site, Vsfu), to, from, selector, mode);
}

void rpu::vsfuRepeat_async(Vector to, Operand from, Operand selector,
                           __ShuffleMode mode, Site site) {
  repeat(Thread::begin(__func__, site, Vsfu, Timing::Async), to, from, selector,
         mode);
}

void rpu::vsfuScalar(half &to, Vector from, short lane, __ShuffleMode mode,
                     Site site) {
  to.bits = extract(from, Element::F16, lane, mode, site);
}

void rpu::vsfuScalar(unsigned short &to, Vector from, short lane,
                     __ShuffleMode mode, Site site) {
  to = extract(from, Element::I16, lane, mode, site);
}
