#include "Dots/Routines.h"
#include "Passes/Passes.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Lowering/NarrowFloats.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_CHOOSEDOTS
#include "Passes.h.inc"

/// Below so many products, a call costs more than it saves.
static constexpr int64_t kLeastWork = 16 * 16 * 16;

namespace {
struct Routine {
  StringLiteral name, type;
  int64_t rows, columns, depth;

  bool takes(Operation *dot, Type factors) const {
    ArrayRef<int64_t> result = getShape(dot->getResult(0));
    int64_t m = result.end()[-2], n = result.back(),
            k = getShape(dot->getOperand(0)).back();
    std::string spelled;
    llvm::raw_string_ostream(spelled) << factors;
    return spelled == type && m % rows == 0 && n % columns == 0 &&
           k % depth == 0 && m * n * k >= kLeastWork;
  }
};

#define FLAGTREE_ROUTINE(NAME, ...) {#NAME, __VA_ARGS__},
constexpr Routine kRoutines[] = {FLAGTREE_X86_DOTS(FLAGTREE_ROUTINE)
                                     FLAGTREE_ARM_DOTS(FLAGTREE_ROUTINE)};

struct ChooseDots : impl::ChooseDotsBase<ChooseDots> {
  using Base::Base;

  /// Empty if there is none.
  StringRef findRoutine(Operation *dot, Type factors, Type sum) {
    for (StringRef name : routines)
      for (const Routine &routine : kRoutines)
        if (routine.name == name && routine.takes(dot, factors) &&
            (factors.isInteger() ? sum.isInteger(32) : sum.isF32()))
          return routine.name;
    return {};
  }

  void retype(Builder &b, Operation *dot) {
    Type factors = getElementTypeOrSelf(dot->getOperand(0)),
         sum = getElementTypeOrSelf(dot->getResult(0));
    if (isNarrowFloat(sum))
      sum = b.getF32Type();
    bool isKept = factors == getElementTypeOrSelf(dot->getOperand(1)) &&
                  !findRoutine(dot, factors, sum).empty();
    retypeDot(b, dot, isKept ? factors : sum, sum);
  }

  void runOnOperation() override {
    rewriteEach(getOperation(), [&](Builder &b, Operation *op) {
      if (isDot(op))
        retype(b, op);
    });
    getOperation().walk([&](Operation *op) {
      if (!isDot(op))
        return;
      StringRef name = findRoutine(op, getElementTypeOrSelf(op->getOperand(0)),
                                   getElementTypeOrSelf(op->getResult(0)));
      if (name.empty())
        return;
      op->setAttr(kRoutineAttr, StringAttr::get(&getContext(), name));
      // The body no longer counts, but must still verify once the factors are
      // held as bits.
      rewriteEach<arith::ExtFOp>(op, [](Builder &b, arith::ExtFOp widen) {
        replaceOp(widen,
                  Value(Expr(b, widen.getIn()).bits().to(widen.getType())));
      });
    });
  }
};
} // namespace
} // namespace flagtree::cpu
