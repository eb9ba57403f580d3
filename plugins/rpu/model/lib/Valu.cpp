// The vector arithmetic unit: fp16 in and out, rounded once.

#include "Half.h"
#include "Thread.h"

#include <cmath>

using namespace rpu_model;
using rpu::__ValuOpc;

static bool isUnary(__ValuOpc opcode) { return opcode >= __ValuOpc::exp; }

static float compute(__ValuOpc opcode, float a, float b) {
  switch (opcode) {
  case __ValuOpc::add:
    return a + b;
  case __ValuOpc::sub:
    return a - b;
  case __ValuOpc::mul:
    return a * b;
  case __ValuOpc::div:
    return a / b;
  // What these do with NaN is not public. Passing it on keeps poison visible.
  case __ValuOpc::max:
    return a > b || std::isnan(a) ? a : b;
  case __ValuOpc::min:
    return a < b || std::isnan(a) ? a : b;
  case __ValuOpc::exp:
    return std::exp(a);
  case __ValuOpc::log:
    return std::log(a);
  case __ValuOpc::sigmoid:
    return 1 / (1 + std::exp(-a));
  case __ValuOpc::reciprocal:
    return 1 / a;
  case __ValuOpc::sqrt_reciprocal:
    return 1 / std::sqrt(a);
  }
  __builtin_unreachable();
}

static Lanes computeHalves(const Thread &thread, __ValuOpc opcode,
                           const Lanes &a, const Lanes &b) {
  auto [scaleA, scaleB, scale] = thread.valuScales;
  bool isSum = opcode == __ValuOpc::add || opcode == __ValuOpc::sub;
  if (!isSum && (scaleA != 1 || scaleB != 1))
    thread.fault("public code shows imm0 and imm1 only on add and sub");
  if (!isSum && opcode != __ValuOpc::mul && scale != 1)
    thread.fault("public code shows imm2 only on add, sub and mul");
  Lanes result;
  for (int lane = 0; lane < kLanes; ++lane)
    result[lane] = narrow(scale * compute(opcode, scaleA * widen(a[lane]),
                                          scaleB * widen(b[lane])));
  return result;
}

static void issue(Thread &thread, const Vector &to, const Operand &a,
                  const Operand &b, __ValuOpc opcode, uint16_t lanes,
                  const std::array<int, 3> &offsets = {}) {
  bool isInteger = to.element == Element::I16;
  if (isInteger && (a.base || b.base || opcode != __ValuOpc::add))
    thread.fault("on integers, public code shows only the sum of two scalars");
  if (!isInteger)
    thread.requireElement(to, Element::F16);
  thread.requireElement(a, to.element);
  thread.requireElement(b, to.element);

  Entry &entry = *thread.locate(to, offsets[0]);
  Lanes left = thread.read(a, offsets[1]);
  Lanes right = isUnary(opcode) ? Lanes{} : thread.read(b, offsets[2]);
  thread.meet();
  if (isInteger)
    left.fill(a.scalar + b.scalar);
  thread.write(entry,
               isInteger ? left : computeHalves(thread, opcode, left, right),
               lanes);
}

void rpu::vcfg_set_valu(vcfg_valu_target target, half value) {
  Thread::current->valuScales[int(target)] = widen(value.bits);
}

void rpu::vcfg_set_valu(vcfg_valu_target target, Vector from, short lane,
                        Site site) {
  Thread &thread = Thread::begin(__func__, site);
  thread.requireElement(from, Element::F16);
  if (lane < 0 || lane >= kLanes)
    thread.fault("there is no lane %d", lane);
  thread.valuScales[int(target)] = widen(thread.read(from)[lane]);
  thread.meet();
}

void rpu::valuExecute(Vector to, Operand a, Operand b, __ValuOpc opcode,
                      const LoopStrbLPAttr *mask, Site site) {
  issue(Thread::begin(__func__, site, Valu), to, a, b, opcode, lanesOf(mask));
}

void rpu::valuExecute_async(Vector to, Operand a, Operand b, __ValuOpc opcode,
                            Site site) {
  issue(Thread::begin(__func__, site, Valu, Timing::Async), to, a, b, opcode,
        kAllLanes);
}

void rpu::valuRepeat(Vector to, Operand a, Operand b, __ValuOpc opcode,
                     Site site) {
  Thread &thread = Thread::begin(__func__, site, Valu);
  thread.repeat([&](int i, int j) {
    issue(thread, to, a, b, opcode, kAllLanes, thread.advances(i, j));
  });
}
