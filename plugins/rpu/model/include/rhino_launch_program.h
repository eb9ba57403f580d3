// The model's rhino-launch-kernel: a program is a shared object.
#pragma once

#include <cstdint>
#include <string>

namespace rpu_model {
struct Program;
} // namespace rpu_model

namespace rhino_lkn {
class Program_t {
public:
  int32_t create_with_binary_file(const std::string &path, const char *name);

private:
  friend class Kernel_t;
  const rpu_model::Program *program = nullptr;
};
} // namespace rhino_lkn
