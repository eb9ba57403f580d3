#include "Expansions.h"
#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {

#define GEN_PASS_DEF_EXPANDFUNCTIONS
#include "flagtree/Transforms/Passes.h.inc"

static Expr countOnes(Expr x) {
  x = x - (x.unsignedShiftRight(1) & 0x5555555555555555);
  x = (x & 0x3333333333333333) + (x.unsignedShiftRight(2) & 0x3333333333333333);
  x = (x + x.unsignedShiftRight(4)) & 0x0F0F0F0F0F0F0F0F;
  return (x * 0x0101010101010101)
      .unsignedShiftRight(getElementBits(x.getType()) - 8);
}

static std::optional<Expr> expandBitFunction(StringRef name, Expr x) {
  if (name == "absi")
    return x.max(-x);
  if (name == "ctpop")
    return countOnes(x);
  if (name == "ffs" || name == "ffsll")
    return (x == 0).select(x, countOnes(x ^ (x - 1)));
  if (name != "ctlz")
    return std::nullopt;
  for (unsigned distance = 1; distance < getElementBits(x.getType());
       distance *= 2)
    x = x | x.unsignedShiftRight(distance);
  return countOnes(x ^ -1);
}

static std::optional<Expr> expand(StringRef name, ArrayRef<Expr> inputs,
                                  FindGreatest findGreatest) {
  using namespace expansions;
  Expr x = inputs[0];
  Type element = getElementTypeOrSelf(x);
  if (name == "fma")
    return x * inputs[1] + inputs[2];
  if (element.isF16())
    return expandHalf(name, x);
  if (isFloat(x) && !element.isF32())
    return std::nullopt;
  if (auto result =
          isFloat(x) ? expandExponential(name, x) : expandBitFunction(name, x))
    return result;
  if (auto result = expandElementary(name, inputs, findGreatest))
    return result;
  return name.consume_back("f") ? expand(name, inputs, findGreatest)
                                : std::nullopt;
}

void expandFunctions(Operation *root, OpPredicate lacks,
                     FindGreatest findGreatest) {
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    rewriteEach(root, [&](Builder &b, Operation *op) {
      StringRef name = getMathFunction(op);
      if (name.empty() || op->getNumOperands() == 0 || !lacks(op))
        return;
      auto inputs = llvm::map_to_vector(
          op->getOperands(), [&](Value input) { return Expr(b, input); });
      if (std::optional<Expr> result = expand(name, inputs, findGreatest)) {
        replaceOp(op,
                  Value(result->to(getElementTypeOrSelf(op->getResult(0)))));
        hasChanged = true;
      }
    });
}

namespace {
struct ExpandFunctions : impl::ExpandFunctionsBase<ExpandFunctions> {
  using Base::Base;

  void runOnOperation() override {
    expandFunctions(getOperation(), [&](Operation *op) {
      return llvm::is_contained(functions, getMathFunction(op));
    });
  }
};
} // namespace

} // namespace flagtree
