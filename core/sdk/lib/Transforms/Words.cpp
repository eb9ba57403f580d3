#include "Words.h"

using namespace mlir;

namespace flagtree {

static Expr count(Expr condition) {
  return condition.unsignedTo(condition.getBuilder().getI32Type());
}

Words Words::operator+(Words other) const {
  Expr sum = low + other.low;
  return {sum, high + other.high + count(sum.unsignedLess(low))};
}

Words Words::operator-(Words other) const {
  return {low - other.low,
          high - other.high - count(low.unsignedLess(other.low))};
}

Words Words::operator*(Words other) const {
  return {low * other.low, multiplyHighByHalves(low, other.low) +
                               low * other.high + high * other.low};
}

Expr Words::equals(Words other) const {
  return (low == other.low) & (high == other.high);
}

Expr Words::isLess(Words other, bool isSigned) const {
  return (high == other.high)
      .select(low.unsignedLess(other.low),
              isSigned ? high < other.high : high.unsignedLess(other.high));
}

// Two shifts stand for one by `32 - n`, which may be too long.
Words Words::shiftLeft(Expr count) const {
  Expr n = count & 31;
  return select(
      count < 32,
      {low << n,
       (high << n) | low.unsignedShiftRight(1).unsignedShiftRight(n ^ 31)},
      {low.like(0), low << n});
}

Words Words::shiftRight(Expr count, bool isSigned) const {
  Expr n = count & 31, top = isSigned ? high >> n : high.unsignedShiftRight(n);
  return select(count < 32,
                {low.unsignedShiftRight(n) | (high << 1 << (n ^ 31)), top},
                extend(top, isSigned));
}

static std::pair<Words, Words> divideUnsigned(Words x, Words divisor) {
  Builder &b = x.low.getBuilder();
  Value zero = i32(b, 0);
  auto read = [&](ValueRange words, int at) {
    return Words{{b, words[at]}, {b, words[at + 1]}};
  };
  Values results = createIf(
      b, (x.high | divisor.high) == 0, SmallVector<Type>(4, b.getI32Type()),
      [&] {
        return Values{x.low.call<arith::DivUIOp>(divisor.low), zero,
                      x.low.call<arith::RemUIOp>(divisor.low), zero};
      },
      [&] {
        // The quotient's bits take the place of the dividend's.
        return createLoop(
            i32(b, 0), i32(b, 64), 1, {x.low, x.high, zero, zero},
            [&](Expr, ValueRange carried) {
              Words quotient = read(carried, 0), rest = read(carried, 2);
              Expr overflows = rest.high < 0;
              rest = rest.shiftLeft(i32(b, 1));
              rest.low = rest.low | quotient.high.unsignedShiftRight(31);
              Expr fits = overflows | !rest.isLess(divisor, /*isSigned=*/false);
              rest = Words::select(fits, rest - divisor, rest);
              quotient = quotient.shiftLeft(i32(b, 1));
              return Values{quotient.low | count(fits), quotient.high, rest.low,
                            rest.high};
            });
      });
  return {read(results, 0), read(results, 2)};
}

std::pair<Words, Words> Words::divide(Words divisor, bool isSigned) const {
  if (!isSigned)
    return divideUnsigned(*this, divisor);
  auto negateIf = [](Expr condition, Words x) {
    return select(condition, extend(x.low.like(0), false) - x, x);
  };
  auto [quotient, rest] = divideUnsigned(negateIf(high < 0, *this),
                                         negateIf(divisor.high < 0, divisor));
  return {negateIf((high ^ divisor.high) < 0, quotient),
          negateIf(high < 0, rest)};
}

} // namespace flagtree
