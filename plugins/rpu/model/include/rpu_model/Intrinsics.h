// The Layer0 intrinsics that the model has. docs/rpu-model.md gives the meaning
// of each, and the public kernel that shows it.
#pragma once

#include "rpu_model/Operands.h"

#define RPU_SITE rpu_model::Site site = rpu_model::Site::here()

namespace rpu {
enum class __ValuOpc {
  add,
  sub,
  mul,
  div,
  max,
  min,
  exp,
  log,
  sigmoid,
  reciprocal,
  sqrt_reciprocal
};
enum class __ShuffleMode { Bypass, Psel, Pselr, Trs };
enum class __OutMode { outoff, outon, outlp1 };
enum class __AclrMode { aclr };
enum class vcfg_valu_target { imm0, imm1, imm2 };
enum class vcfg_vmat_target {
  scale_allch_l,
  scale_allch_h,
  acc_init_fp16,
  acc_init_fp32_l,
  acc_init_fp32_h
};

// Scalars.
unsigned short bmsk(int first, int count, RPU_SITE);
unsigned short sumint(unsigned short value, RPU_SITE);
int sselt(int value, int thread, RPU_SITE);

// Fences.
void fenceVld(short pending, RPU_SITE);
void fenceVst(short pending, RPU_SITE);
void fenceValu(short pending, RPU_SITE);
void fenceVsfu(short pending, RPU_SITE);
void fenceVmat(short pending, RPU_SITE);

// Loads.
void vldExecute(rpu_model::Vector to, rpu_model::Address from, int offset,
                const LoopStrbLPAttr *mask = nullptr, RPU_SITE);
void vldExecute_async(rpu_model::Vector to, rpu_model::Address from, int offset,
                      RPU_SITE);
void vldSetTsize32B(short inner, short outer);
void vldSetTstep32B_0(short vectors, int memory,
                      __AGran granularity = __AGran::automatic);
void vldSetTstep32B_1(short vectors, int memory);
void vldRepeat(rpu_model::Vector to, rpu_model::Address from, int offset,
               RPU_SITE);
void vldRepeat_async(rpu_model::Vector to, rpu_model::Address from, int offset,
                     RPU_SITE);

// Stores.
void vstExecute(rpu_model::Vector from, rpu_model::Address to, int offset,
                const LoopStrbLPAttr *mask = nullptr, RPU_SITE);
void vstExecute_async(rpu_model::Vector from, rpu_model::Address to, int offset,
                      RPU_SITE);
void vstSetTsize32B(short inner, short outer);
void vstSetTstep32B_0(short vectors, int memory,
                      __AGran granularity = __AGran::automatic);
void vstSetTstep32B_1(short vectors, int memory);
void vstRepeat(rpu_model::Vector from, rpu_model::Address to, int offset,
               RPU_SITE);
void vstRepeat_async(rpu_model::Vector from, rpu_model::Address to, int offset,
                     RPU_SITE);

// Arithmetic.
void vcfg_set_valu(vcfg_valu_target target, half value);
void vcfg_set_valu(vcfg_valu_target target, rpu_model::Vector from, short lane,
                   RPU_SITE);
void valuExecute(rpu_model::Vector to, rpu_model::Operand a,
                 rpu_model::Operand b, __ValuOpc opcode,
                 const LoopStrbLPAttr *mask = nullptr, RPU_SITE);
void valuExecute_async(rpu_model::Vector to, rpu_model::Operand a,
                       rpu_model::Operand b, __ValuOpc opcode, RPU_SITE);
void valuSetTsize(short inner, short outer);
void valuSetTstep0(short to, short a, short b);
void valuSetTstep1(short to, short a, short b);
void valuRepeat(rpu_model::Vector to, rpu_model::Operand a,
                rpu_model::Operand b, __ValuOpc opcode, RPU_SITE);

// Shuffles.
void vsfuExecute(rpu_model::Vector to, rpu_model::Operand from,
                 rpu_model::Operand selector, __ShuffleMode mode, RPU_SITE);
void vsfuScalar(half &to, rpu_model::Vector from, short lane,
                __ShuffleMode mode, RPU_SITE);
void vsfuScalar(unsigned short &to, rpu_model::Vector from, short lane,
                __ShuffleMode mode, RPU_SITE);
void vsfuSetTsize32B(short inner, short outer);
void vsfuSetTstep32B_0(short to, short from, short selector);
void vsfuSetTstep32B_1(short to, short from, short selector);
void vsfuRepeat(rpu_model::Vector to, rpu_model::Operand from,
                rpu_model::Operand selector, __ShuffleMode mode, RPU_SITE);
void vsfuRepeat_async(rpu_model::Vector to, rpu_model::Operand from,
                      rpu_model::Operand selector, __ShuffleMode mode,
                      RPU_SITE);

// The matrix unit.
void vcfg_set_vmat(vcfg_vmat_target target, rpu_model::Operand value, RPU_SITE);
void vmatInit(rpu_model::Vector to, rpu_model::Vector a, rpu_model::Vector b);
void vmatInit(rpu_model::Vector to, rpu_model::Vector a, rpu_model::Vector b,
              __AclrMode mode);
void vmatExecute(rpu_model::Vector to, rpu_model::Vector a, rpu_model::Vector b,
                 __OutMode mode, RPU_SITE);
void vmatExecute_async(rpu_model::Vector to, rpu_model::Vector a,
                       rpu_model::Vector b, __OutMode mode, RPU_SITE);
void vmatExecute_async(rpu_model::Vector to, rpu_model::Vector a,
                       rpu_model::Vector b, const LoopOutLPAttr *output,
                       const LoopClrLPAttr *clear = nullptr, RPU_SITE);
void vmatSetTsize(short inner, short outer);
void vmatSetTstep0(short to, short a, short b);
void vmatSetTstep1(short to, short a, short b);
void vmatRepeat(rpu_model::Vector to, rpu_model::Vector a, rpu_model::Vector b,
                const LoopOutLPAttr *output, const LoopClrLPAttr *clear,
                RPU_SITE);
} // namespace rpu

#undef RPU_SITE
