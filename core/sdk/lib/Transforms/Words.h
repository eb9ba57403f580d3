// Integers of any width up to 64, in `i32` arithmetic.

#ifndef FLAGTREE_TRANSFORMS_WORDS_H
#define FLAGTREE_TRANSFORMS_WORDS_H

#include "flagtree/Transforms/Passes.h"

namespace flagtree {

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

} // namespace flagtree

#endif // FLAGTREE_TRANSFORMS_WORDS_H
