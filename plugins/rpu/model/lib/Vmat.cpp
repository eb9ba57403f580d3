// The matrix unit. With a thread for a row and a lane for a column, one
// instruction adds A * transpose(B) to a 16 x 16 accumulator of fp32.

#include "Half.h"
#include "Thread.h"

using namespace rpu_model;
using rpu::__OutMode;

static uint32_t withHalf(uint32_t word, bool high, uint16_t bits) {
  return high ? (word & 0xffff) | uint32_t(bits) << 16
              : (word & 0xffff0000) | bits;
}

/// Writes the scaled accumulator: as fp16, or as the two halves of its bits.
static void publish(Thread &thread, Entry *to, Element element) {
  Lanes low, high;
  for (int lane = 0; lane < kLanes; ++lane) {
    float value = thread.accumulator[lane] * floatFromBits(thread.vmatScale);
    low[lane] = element == Element::F16 ? narrow(value) : bitsOf(value);
    high[lane] = bitsOf(value) >> 16;
  }
  thread.write(to[0], low);
  if (element == Element::I32)
    thread.write(to[1], high);
}

static void issue(Thread &thread, const Vector &to, const Vector &a,
                  const Vector &b, bool clears, bool outputs,
                  const std::array<int, 3> &offsets = {}) {
  if (to.element != Element::I32)
    thread.requireElement(to, Element::F16);
  thread.requireElement(a, Element::F16);
  thread.requireElement(b, Element::F16);
  Entry *result = thread.locate(to, offsets[0]);
  Lanes rowOfA = thread.read(a, offsets[1]);
  Lanes rowOfB = thread.read(b, offsets[2]);
  Words widened;
  for (int k = 0; k < kLanes; ++k)
    widened[k] = bitsOf(widen(rowOfB[k]));
  thread.requireUniform(thread.vmatScale);
  const Exchange &columnsOfB = thread.exchange(widened);

  auto sums = clears ? std::array<float, kLanes>{} : thread.accumulator;
  for (int k = 0; k < kLanes; ++k) {
    float factor = widen(rowOfA[k]);
    for (int lane = 0; lane < kLanes; ++lane)
      sums[lane] += factor * floatFromBits(columnsOfB[k][lane]);
  }
  thread.accumulator = sums;
  if (outputs)
    publish(thread, result, to.element);
}

/// The model cannot tell a loop's last iteration, so it outputs in every one.
/// That leaves the same result unless the loop reads or moves the destination.
static void issueInLoop(Thread &thread, const Vector &to, const Vector &a,
                        const Vector &b, bool clears) {
  if (thread.loopDepth == 0)
    thread.fault("outputs at the end of a loop, but is in none");
  Entry *result = thread.locate(to);
  if (result == thread.locate(a) || result == thread.locate(b))
    thread.fault("outputs at the end of a loop into its own operand");
  issue(thread, to, a, b, clears, true);
}

static void execute(Thread &thread, const Vector &to, const Vector &a,
                    const Vector &b, __OutMode mode) {
  if (mode == __OutMode::outlp1)
    issueInLoop(thread, to, a, b, false);
  else
    issue(thread, to, a, b, false, mode == __OutMode::outon);
}

void rpu::vcfg_set_vmat(vcfg_vmat_target target, Operand value, Site site) {
  using Target = vcfg_vmat_target;
  Thread &thread = Thread::begin(__func__, site, Vmat);
  bool isHalf = target == Target::acc_init_fp16;
  thread.requireElement(value, isHalf ? Element::F16 : Element::I16);
  Lanes lanes = thread.read(value);
  thread.meet();
  if (target == Target::scale_allch_l || target == Target::scale_allch_h) {
    if (value.base)
      thread.fault("public code shows only a scalar as the scale");
    thread.vmatScale = withHalf(thread.vmatScale,
                                target == Target::scale_allch_h, value.scalar);
    return;
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    float &sum = thread.accumulator[lane];
    sum = isHalf ? widen(lanes[lane])
                 : floatFromBits(withHalf(bitsOf(sum),
                                          target == Target::acc_init_fp32_h,
                                          lanes[lane]));
  }
}

// The operands only tell the hardware their formats, which the model has with
// each instruction.
void rpu::vmatInit(Vector, Vector, Vector) {}

void rpu::vmatInit(Vector, Vector, Vector, __AclrMode) {
  Thread::current->accumulator.fill(0);
}

void rpu::vmatExecute(Vector to, Vector a, Vector b, __OutMode mode,
                      Site site) {
  execute(Thread::begin(__func__, site, Vmat), to, a, b, mode);
}

void rpu::vmatExecute_async(Vector to, Vector a, Vector b, __OutMode mode,
                            Site site) {
  execute(Thread::begin(__func__, site, Vmat, Timing::Async), to, a, b, mode);
}

void rpu::vmatExecute_async(Vector to, Vector a, Vector b,
                            const LoopOutLPAttr *output,
                            const LoopClrLPAttr *clear, Site site) {
  Thread &thread = Thread::begin(__func__, site, Vmat, Timing::Async);
  if (!output->info->counter || (clear && !clear->info->counter))
    thread.fault("outside a Repeat, a loop is named by its counter");
  issueInLoop(thread, to, a, b, clear && *clear->info->counter == 0);
}

void rpu::vmatRepeat(Vector to, Vector a, Vector b, const LoopOutLPAttr *output,
                     const LoopClrLPAttr *clear, Site site) {
  Thread &thread = Thread::begin(__func__, site, Vmat);
  if (output->info->dimension != 0 || clear->info->dimension != 0)
    thread.fault("public code outputs and clears only along dimension 0");
  thread.repeat([&](int i, int j) {
    bool isLast = i + 1 == (*thread.repeats[Vmat].sizes)[0];
    issue(thread, to, a, b, i == 0, isLast, thread.advances(i, j));
  });
}
