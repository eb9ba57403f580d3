// Scalar code of a kernel, in a form that the launcher evaluates on intervals:
// one pass bounds each value over all programs and all steps of their loops.

#ifndef FLAGTREE_NVIDIA_PLAN_FORMULA_H
#define FLAGTREE_NVIDIA_PLAN_FORMULA_H

#include "llvm/ADT/ArrayRef.h"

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
  Kind kind;
  int64_t bits;
  std::array<int64_t, 3> operands;
};

/// How many numbers a step is stored as.
constexpr size_t kStepWords = 5;

std::vector<Interval> evaluate(llvm::ArrayRef<int64_t> steps,
                               llvm::ArrayRef<uint64_t> arguments,
                               llvm::ArrayRef<uint32_t> grid);

/// An argument that the launcher adds, stored with the step that it is made of
/// and the index of the pointer argument that it needs.
enum class Derived : int64_t { TensorMap, Multiplier, Shift };
constexpr size_t kDerivedWords = 3;

/// A tensor map views all memory through a window of one tile. Its two outer
/// coordinates, of `kWindowIndexBits` each, count steps of 16 bytes.
constexpr int kWindowStepBits = 4, kWindowIndexBits = 30;

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PLAN_FORMULA_H
