#include "Runtime/Libdevice.h"
#include "Runtime/SpecialFunctions.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

#include <cfenv>
#include <cmath>

using namespace flagtree::cpu;

template <int kMode, typename Compute> static auto rounded(Compute compute) {
#pragma STDC FENV_ACCESS ON
  int before = std::fegetround();
  std::fesetround(kMode);
  volatile auto result = compute();
  std::fesetround(before);
  return result;
}

template <typename Integer> static Integer saturate(double whole) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(whole))
    return 0;
  return whole <= double(Limits::min())   ? Limits::min()
         : whole >= double(Limits::max()) ? Limits::max()
                                          : Integer(whole);
}

/// glibc's `hypot` would need version 2.35. Its `long double` one is older.
static double norm(std::initializer_list<double> parts) {
  long double length = 0;
  for (double part : parts)
    length = hypotl(length, part);
  return length;
}

static uint32_t permuteBytes(uint32_t x, uint32_t y, uint32_t selector) {
  uint64_t bytes = uint64_t(y) << 32 | x;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i)
    result |= uint32_t(bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

namespace {
struct Table : llvm::StringMap<void *> {
  template <typename Function>
  void add(const std::string &name, Function function) {
    try_emplace(name, reinterpret_cast<void *>(+function));
  }

  /// The functions on `T`, whose names end in `f` for `float`.
  template <typename T> void addMath(const std::string &f) {
#define UNARY(NAME, FUNCTION)                                                  \
  add(#NAME + f, [](T x) -> T { return FUNCTION(x); });
#define STANDARD(NAME) UNARY(NAME, std::NAME)
#define SPECIAL(NAME) UNARY(NAME, special::NAME)
#define BINARY(NAME)                                                           \
  add(#NAME + f, [](T x, T y) -> T { return std::NAME(x, y); });
    // clang-format off
    STANDARD(acos) STANDARD(acosh) STANDARD(asin) STANDARD(asinh) STANDARD(atan)
    STANDARD(atanh) STANDARD(cbrt) STANDARD(ceil) STANDARD(cos) STANDARD(cosh)
    STANDARD(erf) STANDARD(erfc) STANDARD(exp) STANDARD(exp2) STANDARD(expm1)
    STANDARD(floor) STANDARD(log) STANDARD(log10) STANDARD(log1p) STANDARD(log2)
    STANDARD(logb) STANDARD(round) STANDARD(sin) STANDARD(sinh) STANDARD(tan)
    STANDARD(tanh) STANDARD(tgamma) STANDARD(trunc)
    UNARY(exp10, ::exp10) UNARY(roundeven, ::roundeven) UNARY(rcbrt, 1 / ::cbrt)
    UNARY(j0, ::j0) UNARY(j1, ::j1) UNARY(y0, ::y0) UNARY(y1, ::y1)
    SPECIAL(sinpi) SPECIAL(cospi) SPECIAL(erfcx) SPECIAL(erfinv) SPECIAL(erfcinv)
    SPECIAL(normcdf) SPECIAL(normcdfinv) SPECIAL(cyl_bessel_i0)
    SPECIAL(cyl_bessel_i1)
    BINARY(atan2) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(fmod)
    BINARY(nextafter) BINARY(pow) BINARY(remainder)
    add("fma" + f, [](T x, T y, T z) -> T { return std::fma(x, y, z); });
    // clang-format on
    add("lgamma" + f, [](T x) -> T {
      int sign;
      return ::lgamma_r(x, &sign);
    });
    add("ilogb" + f, [](T x) { return std::ilogb(x); });
    add("llrint" + f, [](T x) { return saturate<int64_t>(std::rint(x)); });
    add("llround" + f, [](T x) { return saturate<int64_t>(std::round(x)); });
    add("ldexp" + f, [](T x, int n) -> T { return std::ldexp(x, n); });
    add("scalbn" + f, [](T x, int n) -> T { return std::scalbn(x, n); });
    add("powi" + f, [](T x, int n) -> T { return std::pow(double(x), n); });
    add("jn" + f, [](int n, T x) -> T { return n < 0 ? NAN : ::jn(n, x); });
    add("yn" + f, [](int n, T x) -> T { return n < 0 ? NAN : ::yn(n, x); });
    add("hypot" + f, [](T x, T y) -> T { return norm({x, y}); });
    add("rhypot" + f, [](T x, T y) -> T { return 1 / norm({x, y}); });
    add("norm3d" + f, [](T x, T y, T z) -> T { return norm({x, y, z}); });
    add("rnorm3d" + f, [](T x, T y, T z) -> T { return 1 / norm({x, y, z}); });
    add("norm4d" + f,
        [](T x, T y, T z, T w) -> T { return norm({x, y, z, w}); });
    add("rnorm4d" + f,
        [](T x, T y, T z, T w) -> T { return 1 / norm({x, y, z, w}); });
  }

  // Reading an operand through `volatile` keeps its use after the mode change.
  template <int kMode, typename From, typename To>
  void addCast(const std::string &name) {
    add(name, [](volatile From x) -> To {
      if constexpr (std::is_integral_v<To>)
        return saturate<To>(rounded<kMode>([&] { return std::nearbyint(x); }));
      else
        return rounded<kMode>([&] { return To(x); });
    });
  }

  template <int kMode, typename T>
  void addRounded(const std::string &type, const std::string &mode) {
    using V = volatile T;
    std::string prefix = type.substr(0, 1);
    add(prefix + "add" + mode,
        [](V x, V y) -> T { return rounded<kMode>([&] { return x + y; }); });
    add(prefix + "sub" + mode,
        [](V x, V y) -> T { return rounded<kMode>([&] { return x - y; }); });
    add(prefix + "mul" + mode,
        [](V x, V y) -> T { return rounded<kMode>([&] { return x * y; }); });
    add(prefix + "div" + mode,
        [](V x, V y) -> T { return rounded<kMode>([&] { return x / y; }); });
    add(prefix + "rcp" + mode,
        [](V x) -> T { return rounded<kMode>([&] { return 1 / x; }); });
    add(prefix + "sqrt" + mode,
        [](V x) -> T { return rounded<kMode>([&] { return std::sqrt(x); }); });
    add((type == "float" ? "fmaf" : "fma") + mode, [](V x, V y, V z) -> T {
      return rounded<kMode>([&] { return std::fma(x, y, z); });
    });
    addCasts<kMode, T, int32_t>(type, "int", mode);
    addCasts<kMode, T, uint32_t>(type, "uint", mode);
    addCasts<kMode, T, int64_t>(type, "ll", mode);
    addCasts<kMode, T, uint64_t>(type, "ull", mode);
  }

  template <int kMode, typename Real, typename Integer>
  void addCasts(const std::string &real, const std::string &integer,
                const std::string &mode) {
    addCast<kMode, Real, Integer>(real + "2" + integer + mode);
    addCast<kMode, Integer, Real>(integer + "2" + real + mode);
  }

  template <int kMode> void addMode(const std::string &mode) {
    addRounded<kMode, float>("float", mode);
    addRounded<kMode, double>("double", mode);
    addCast<kMode, double, float>("double2float" + mode);
  }

  /// The functions on 32-bit `T`, whose names start with `u` if it is unsigned.
  template <typename T, typename Long, typename Huge>
  void addInteger(const std::string &u) {
    add(u + "hadd", [](T x, T y) -> T { return (Long(x) + y) >> 1; });
    add(u + "rhadd", [](T x, T y) -> T { return (Long(x) + y + 1) >> 1; });
    add(u + "mulhi", [](T x, T y) -> T { return (Long(x) * y) >> 32; });
    add(u + "mul64hi",
        [](Long x, Long y) -> Long { return (Huge(x) * y) >> 64; });
    add(u + "mul24", [](uint32_t x, uint32_t y) -> T {
      return Long(T(x << 8) >> 8) * (T(y << 8) >> 8);
    });
    add(u + "sad", [](T x, T y, uint32_t z) {
      return uint32_t(std::max(x, y)) - uint32_t(std::min(x, y)) + z;
    });
  }

  Table() {
    addMath<float>("f");
    addMath<double>("");
    addMode<FE_TONEAREST>("_rn");
    addMode<FE_TOWARDZERO>("_rz");
    addMode<FE_DOWNWARD>("_rd");
    addMode<FE_UPWARD>("_ru");
    addInteger<int32_t, int64_t, __int128>("");
    addInteger<uint32_t, uint64_t, unsigned __int128>("u");
    add("brev", [](uint32_t x) { return llvm::reverseBits(x); });
    add("brevll", [](uint64_t x) { return llvm::reverseBits(x); });
    add("ffs", [](uint32_t x) { return x ? llvm::countr_zero(x) + 1 : 0; });
    add("ffsll", [](uint64_t x) { return x ? llvm::countr_zero(x) + 1 : 0; });
    add("byte_perm", permuteBytes);
    add("saturatef", [](float x) { return x > 0 ? std::min(x, 1.0f) : 0; });
    add("frsqrt_rn", [](float x) -> float { return 1 / std::sqrt(double(x)); });
    add("rcp64h", [](double x) { return 1 / x; });
    add("double2hiint",
        [](double x) { return llvm::Hi_32(llvm::bit_cast<uint64_t>(x)); });
    add("double2loint",
        [](double x) { return llvm::Lo_32(llvm::bit_cast<uint64_t>(x)); });
    add("hiloint2double", [](uint32_t high, uint32_t low) {
      return llvm::bit_cast<double>(llvm::Make_64(high, low));
    });
  }
};
} // namespace

void *flagtree::cpu::findLibdeviceFunction(llvm::StringRef name) {
  static const Table *table = new Table();
  return table->lookup(name);
}
