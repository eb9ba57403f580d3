// Integers of any width up to 64, in `i32` arithmetic.

#ifndef FLAGTREE_RPU_PASSES_WORDS_H
#define FLAGTREE_RPU_PASSES_WORDS_H

#include "Passes/Passes.h"

namespace flagtree::rpu {

/// The two halves of an `i64`.
struct Words {
  Expr low, high;

  static Words extend(Expr word, bool isSigned) {
    return {word, isSigned ? word >> 31 : word.like(0)};
  }
  static Words select(Expr condition, Words ifTrue, Words ifFalse) {
    return {condition.select(ifTrue.low, ifFalse.low),
            condition.select(ifTrue.high, ifFalse.high)};
  }

  Words operator+(Words other) const;
  Words operator-(Words other) const;
  Words operator*(Words other) const;
  Expr equals(Words other) const;
  Expr isLess(Words other, bool isSigned) const;
  /// `count` is less than 64.
  Words shiftLeft(Expr count) const;
  Words shiftRight(Expr count, bool isSigned) const;
  /// The quotient and the remainder. `divisor` is not zero.
  std::pair<Words, Words> divide(Words divisor, bool isSigned) const;
};

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_PASSES_WORDS_H
