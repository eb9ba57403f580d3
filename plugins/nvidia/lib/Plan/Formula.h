// Scalar code of a kernel, in a form that the launcher evaluates on intervals:
// one pass bounds each value over all programs and all steps of their loops.

#ifndef FLAGTREE_NVIDIA_PLAN_FORMULA_H
#define FLAGTREE_NVIDIA_PLAN_FORMULA_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <array>
#include <vector>

namespace flagtree::nvidia {

/// Both ends are included. Integers are signed, and booleans 0 or 1.
struct Interval {
  int64_t least, greatest;
};

/// Operands are the indices of earlier steps, unless a comment says otherwise.
struct Step {
  enum Kind : int64_t {
    /// The operand is the number, the argument's index, or the axis.
    Constant,
    Argument,
    ProgramId,
    ProgramCount,
    /// Anything from the first operand up to, but not including, the second.
    Below,
    /// A sum of fewer values from the first operand than the second counts.
    Repeated,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    And,
    Or,
    Xor,
    Less,
    Equal,
    Select,
    /// The same number in another width. One that does not fit may be anything.
    Convert,
  };
  static constexpr llvm::StringLiteral kNames[] = {
      "constant", "argument", "program_id", "num_programs", "below",
      "repeated", "add",      "sub",        "mul",          "div",
      "rem",      "min",      "max",        "and",          "or",
      "xor",      "less",     "equal",      "select",       "convert"};
  Kind kind;
  int64_t bits;
  std::array<int64_t, 3> operands;
};

std::vector<Interval> evaluate(llvm::ArrayRef<Step> steps,
                               llvm::ArrayRef<uint64_t> arguments,
                               llvm::ArrayRef<uint32_t> grid);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PLAN_FORMULA_H
