#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_SELECTINCOMBINERS
#include "Passes.h.inc"

static bool mayAlwaysRun(Block *branch) {
  return llvm::all_of(branch->without_terminator(), [](Operation &op) {
    return isPure(&op) && op.getNumRegions() == 0;
  });
}

static void replaceBySelects(scf::IfOp choice) {
  for (Block *branch : {choice.thenBlock(), choice.elseBlock()})
    for (Operation &op :
         llvm::make_early_inc_range(branch->without_terminator()))
      op.moveBefore(choice);
  Builder b(choice.getLoc(), choice);
  for (auto [result, whenTrue, whenFalse] :
       llvm::zip_equal(choice.getResults(), choice.thenYield().getOperands(),
                       choice.elseYield().getOperands()))
    result.replaceAllUsesWith(
        arith::SelectOp::create(b, choice.getCondition(), whenTrue, whenFalse));
  recordRewrite(choice, "repairs");
  choice.erase();
}

namespace {
struct SelectInCombiners : impl::SelectInCombinersBase<SelectInCombiners> {
  void runOnOperation() override {
    // Inner branches come first.
    getOperation()->walk([](scf::IfOp choice) {
      bool isInCombiner = choice->getParentOfType<tt::ReduceOp>() ||
                          choice->getParentOfType<tt::ScanOp>();
      if (isInCombiner && choice.getNumResults() > 0 &&
          mayAlwaysRun(choice.thenBlock()) && mayAlwaysRun(choice.elseBlock()))
        replaceBySelects(choice);
    });
  }
};
} // namespace
} // namespace flagtree::nvidia
