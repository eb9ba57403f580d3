#include "Plan/Formula.h"

#include "llvm/Support/MathExtras.h"

namespace flagtree::nvidia {

/// Holds any sum or product of two 64-bit numbers.
using Wide = __int128;

static Interval getAnything(int64_t bits) {
  return bits == 1 ? Interval{0, 1}
                   : Interval{llvm::minIntN(bits), llvm::maxIntN(bits)};
}

/// The smallest interval that contains `ends`, or the type's whole range if the
/// kernel's arithmetic could overflow.
static Interval enclose(int64_t bits, std::initializer_list<Wide> ends) {
  auto [least, greatest] = std::minmax(ends);
  Interval all = getAnything(bits);
  return least < all.least || greatest > all.greatest
             ? all
             : Interval{int64_t(least), int64_t(greatest)};
}

static bool isExact(Interval x) { return x.least == x.greatest; }

static Interval combine(const Step &step, Interval x, Interval y, Interval z) {
  Wide a = x.least, b = x.greatest, c = y.least, d = y.greatest;
  int64_t bits = step.bits;
  bool areExact = isExact(x) && isExact(y);
  switch (step.kind) {
  case Step::Below:
    return enclose(bits, {a, std::max(a, d - 1)});
  case Step::Repeated:
    return enclose(
        bits, {0, a * std::max<Wide>(d - 1, 0), b * std::max<Wide>(d - 1, 0)});
  case Step::Add:
    return enclose(bits, {a + c, b + d});
  case Step::Sub:
    return enclose(bits, {a - d, b - c});
  case Step::Mul:
    return enclose(bits, {a * c, a * d, b * c, b * d});
  case Step::Div:
    return c > 0 ? enclose(bits, {a / c, a / d, b / c, b / d})
                 : getAnything(bits);
  case Step::Rem:
    if (c <= 0)
      return getAnything(bits);
    if (c == d && a >= 0 && a / c == b / c)
      return enclose(bits, {a % c, b % c});
    return enclose(
        bits, {std::clamp<Wide>(a, 1 - d, 0), std::clamp<Wide>(b, 0, d - 1)});
  case Step::Min:
    return enclose(bits, {std::min(a, c), std::min(b, d)});
  case Step::Max:
    return enclose(bits, {std::max(a, c), std::max(b, d)});
  case Step::And:
    return areExact || bits == 1 ? enclose(bits, {a & c, b & d})
           : a >= 0 && c >= 0    ? enclose(bits, {0, std::min(b, d)})
                                 : getAnything(bits);
  case Step::Or:
    return areExact || bits == 1 ? enclose(bits, {a | c, b | d})
                                 : getAnything(bits);
  case Step::Xor:
    return areExact ? enclose(bits, {a ^ c}) : getAnything(bits);
  case Step::Less:
    return {b < c, a < d};
  case Step::Equal:
    return {areExact && a == c, a <= d && c <= b};
  case Step::Select:
    return a ? y : !b ? z : enclose(bits, {c, d, z.least, z.greatest});
  default:
    return enclose(bits, {a, b});
  }
}

std::vector<Interval> evaluate(llvm::ArrayRef<Step> steps,
                               llvm::ArrayRef<uint64_t> arguments,
                               llvm::ArrayRef<uint32_t> grid) {
  std::vector<Interval> values;
  for (const Step &step : steps) {
    auto [x, y, z] = step.operands;
    auto exactly = [&](int64_t number) { values.push_back({number, number}); };
    if (step.kind == Step::Constant)
      exactly(x);
    else if (step.kind == Step::Argument)
      exactly(step.bits == 1 ? arguments[x] & 1
                             : llvm::SignExtend64(arguments[x], step.bits));
    else if (step.kind == Step::ProgramCount)
      exactly(grid[x]);
    else if (step.kind == Step::ProgramId)
      values.push_back({0, int64_t(grid[x]) - 1});
    else
      values.push_back(combine(step, values[x], values[y], values[z]));
  }
  return values;
}

} // namespace flagtree::nvidia
