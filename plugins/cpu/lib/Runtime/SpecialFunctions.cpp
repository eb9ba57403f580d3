#include "Runtime/SpecialFunctions.h"

#include <cmath>

namespace flagtree::cpu::special {

static constexpr double kSqrtPi = 2 / M_2_SQRTPI;

double sinpi(double x) {
  double r = std::remainder(x, 2);
  return std::sin(M_PI * (std::abs(r) > 0.5 ? std::copysign(1, r) - r : r));
}

double cospi(double x) { return sinpi(0.5 - std::abs(std::remainder(x, 2))); }

double erfcx(double x) {
  if (!(x > 25)) {
    double square = x * x, scaled = std::exp(square) * std::erfc(x);
    // The rounding of the square would be magnified by `exp`.
    return std::isinf(scaled) ? scaled : scaled * (1 + std::fma(x, x, -square));
  }
  double sum = 1, term = 1;
  for (int k = 1; k < 8; ++k)
    sum += term *= (0.5 - k) / (x * x);
  return sum / (x * kSqrtPi);
}

double erfinv(double y) {
  if (!(std::abs(y) < 0.5))
    return std::copysign(erfcinv(1 - std::abs(y)), y);
  double x = y * kSqrtPi / 2;
  for (int step = 0; step < 5; ++step)
    x -= (std::erf(x) - y) * std::exp(x * x) * kSqrtPi / 2;
  return x;
}

double erfcinv(double y) {
  if (!(y > 0 && y < 2))
    return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
  if (y > 1)
    return -erfcinv(2 - y);
  if (y > 0.5)
    return erfinv(1 - y);
  // Newton's method on the logarithm, which stays in range in the far tail.
  double target = std::log(y), x = std::sqrt(-target);
  for (int step = 0; step < 6; ++step) {
    double scaled = erfcx(x);
    x += (std::log(scaled) - x * x - target) * scaled * kSqrtPi / 2;
  }
  return x;
}

double normcdf(double x) { return std::erfc(-x * M_SQRT1_2) / 2; }
double normcdfinv(double p) { return -M_SQRT2 * erfcinv(2 * p); }

/// The power series for small `x`, and the asymptotic one for large.
static double besselI(int order, double x) {
  double sum = 1, term = 1;
  if (x < 25) {
    for (int k = 1; term > sum * 1e-17; ++k)
      sum += term *= x * x / (4 * k * (k + order));
    return order ? sum * x / 2 : sum;
  }
  for (int k = 1; k < 25; ++k)
    sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  double root = std::exp(x / 2);
  return std::isinf(x) ? x : root * (sum / std::sqrt(2 * M_PI * x)) * root;
}

double cyl_bessel_i0(double x) { return besselI(0, std::abs(x)); }
double cyl_bessel_i1(double x) {
  return std::copysign(besselI(1, std::abs(x)), x);
}

} // namespace flagtree::cpu::special
