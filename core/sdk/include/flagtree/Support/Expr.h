#ifndef FLAGTREE_SUPPORT_EXPR_H
#define FLAGTREE_SUPPORT_EXPR_H

#include "mlir/IR/Builders.h"

#include <optional>

namespace flagtree {

/// A value whose C++ operators emit `arith` operations, folding as they go.
/// It may be a scalar, a vector or a tensor, of integers or floats. Integers
/// are signed and wrap; float comparisons are false for NaN, except `!=`.
class Expr {
public:
  Expr(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}

  /// A constant with `number` in every element.
  template <typename Number>
  static Expr constant(mlir::ImplicitLocOpBuilder &builder, mlir::Type type,
                       Number number) {
    if constexpr (std::is_floating_point_v<Number>)
      return getFloat(builder, type, number);
    else
      return getInteger(builder, type, number);
  }

  /// A number as a constant of this value's type, or a value as it is.
  template <typename T> Expr like(T other) const {
    if constexpr (std::is_arithmetic_v<T>)
      return constant(*builder, getType(), other);
    else
      return {*builder, other};
  }

  operator mlir::Value() const { return value; }
  mlir::Type getType() const { return value.getType(); }
  mlir::ImplicitLocOpBuilder &getBuilder() const { return *builder; }

  /// The integer in every element, where it is known.
  std::optional<int64_t> getConstant() const;
  bool isZero() const { return getConstant() == 0; }

#define FLAGTREE_EXPR_BINARY(NAME, KIND)                                       \
  template <typename Rhs> Expr NAME(Rhs rhs) const {                           \
    return apply(Binary::KIND, like(rhs));                                     \
  }
  FLAGTREE_EXPR_BINARY(operator+, Add)
  FLAGTREE_EXPR_BINARY(operator-, Sub)
  FLAGTREE_EXPR_BINARY(operator*, Mul)
  FLAGTREE_EXPR_BINARY(operator/, Div)
  FLAGTREE_EXPR_BINARY(operator%, Rem)
  FLAGTREE_EXPR_BINARY(operator&, And)
  FLAGTREE_EXPR_BINARY(operator|, Or)
  FLAGTREE_EXPR_BINARY(operator^, Xor)
  FLAGTREE_EXPR_BINARY(operator<<, ShiftLeft)
  FLAGTREE_EXPR_BINARY(operator>>, ShiftRight)
  FLAGTREE_EXPR_BINARY(operator==, Equal)
  FLAGTREE_EXPR_BINARY(operator!=, NotEqual)
  FLAGTREE_EXPR_BINARY(operator<, Less)
  FLAGTREE_EXPR_BINARY(operator<=, LessEqual)
  FLAGTREE_EXPR_BINARY(operator>, Greater)
  FLAGTREE_EXPR_BINARY(operator>=, GreaterEqual)
  FLAGTREE_EXPR_BINARY(unsignedLess, UnsignedLess)
  FLAGTREE_EXPR_BINARY(unsignedShiftRight, UnsignedShiftRight)
  /// `min` and `max` keep a NaN on their left.
  FLAGTREE_EXPR_BINARY(min, Min)
  FLAGTREE_EXPR_BINARY(max, Max)
#undef FLAGTREE_EXPR_BINARY

  Expr operator-() const;
  Expr operator!() const { return *this ^ true; }

  /// `ifTrue` where this boolean holds, `ifFalse` elsewhere.
  Expr select(mlir::Value ifTrue, mlir::Value ifFalse) const;

  /// Converts between any two integer or float element types.
  Expr to(mlir::Type element) const { return convert(element, true); }
  Expr unsignedTo(mlir::Type element) const { return convert(element, false); }

  /// Reads the same bits as another element type, or as an integer.
  Expr bitcast(mlir::Type element) const;
  Expr bits() const;

  /// Emits the elementwise operation `Op` on this value and `others`.
  template <typename Op, typename... Others> Expr call(Others... others) const {
    return like(builder->createOrFold<Op>(value, mlir::Value(like(others))...));
  }

private:
  enum class Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    UnsignedShiftRight,
    Min,
    Max,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    UnsignedLess
  };

  static Expr getInteger(mlir::ImplicitLocOpBuilder &, mlir::Type, int64_t);
  static Expr getFloat(mlir::ImplicitLocOpBuilder &, mlir::Type, double);
  Expr apply(Binary kind, Expr rhs) const;
  Expr convert(mlir::Type element, bool isSigned) const;

  mlir::ImplicitLocOpBuilder *builder;
  mlir::Value value;
};

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_EXPR_H
