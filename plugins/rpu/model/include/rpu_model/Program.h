// What a kernel's shared object tells the model's Program_t.
#pragma once

namespace rpu_model {
constexpr int kParameterSlots = 62;

struct Program {
  const char *name;
  int slotCount;
  void (*run)(const unsigned short *slots);
};
} // namespace rpu_model

extern "C" __attribute__((visibility("default")))
const rpu_model::Program rpu_model_program;
