// A kernel's scalar integer arithmetic, as a list of instructions that the
// launcher evaluates with interval arithmetic. One evaluation bounds each value
// over all programs of the grid and all iterations of their loops.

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

/// One instruction, in SSA form. Its operands are the indices of earlier
/// instructions, unless a comment says otherwise.
struct Step {
  enum Kind : int64_t {
    /// The operand of these four is a literal: the constant's value, the index
    /// of the kernel argument, or the grid axis.
    Constant,
    Argument,
    ProgramId,
    ProgramCount,
    /// A loop's induction variable: any value from the first operand up to, but
    /// not including, the second.
    Below,
    /// What a loop has added to a loop-carried value so far. The first operand
    /// is the increment, and the second is the trip count.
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
    /// An integer cast. If the value does not fit, the result is unbounded.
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
