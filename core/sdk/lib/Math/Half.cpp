#include "Expansions.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
namespace numbers = llvm::numbers;

namespace flagtree::expansions {

/// Rounds down, or with a `direction` of 1 up. From 1024 on, fp16 has only
/// integers.
static Expr roundTowards(Expr x, double direction) {
  Expr cut = x.to(x.getBuilder().getI32Type()).to(getElementTypeOrSelf(x));
  Expr rounded = ((x - cut) * direction > 0.0).select(cut + direction, cut);
  return (x.call<math::AbsFOp>() < 1024.0).select(rounded, x);
}

/// Within 4e-4, which is less than the spacing of fp16 near 1.
static Expr erf(Expr x) { return tanh(x * (x * x * 0.10277 + 1.12838)); }

std::optional<Expr> expandHalf(StringRef name, Expr x) {
  auto *function =
      StringSwitch<Expr (*)(Expr)>(name)
          .Case("exp2", [](Expr x) { return exp(x * numbers::ln2); })
          .Case("log2", [](Expr x) { return log(x) * numbers::log2e; })
          .Case("log10", [](Expr x) { return log(x) * numbers::log10e; })
          .Case("floor", [](Expr x) { return roundTowards(x, -1); })
          .Case("ceil", [](Expr x) { return roundTowards(x, 1); })
          .Case("log1p", log1p)
          .Case("tanh", tanh)
          .Case("erf", erf)
          .Default(nullptr);
  return function ? std::optional(function(x)) : std::nullopt;
}

} // namespace flagtree::expansions
