#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

bool flagtree::holdsAny(Operation *root, OpPredicate matches) {
  return root
      ->walk([&](Operation *op) {
        return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

bool flagtree::dependsOn(Value value, OpPredicate matches) {
  SetVector<Operation *> sources;
  BackwardSliceOptions options;
  options.omitBlockArguments = true;
  return succeeded(getBackwardSlice(value, &sources, options)) &&
         llvm::any_of(sources, matches);
}

Operation *flagtree::getOnlyOperation(Block &block) {
  Operation *op = &block.front();
  bool isOnly = llvm::hasSingleElement(block.without_terminator()) &&
                block.getNumArguments() == 2 && op->getNumOperands() == 2 &&
                llvm::equal(block.back().getOperands(), op->getResults()) &&
                std::is_permutation(op->operand_begin(), op->operand_end(),
                                    block.args_begin());
  return isOnly ? op : nullptr;
}

bool flagtree::isUnsignedComparison(Operation *op) {
  using P = arith::CmpIPredicate;
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  return comparison && llvm::is_contained({P::ult, P::ule, P::ugt, P::uge},
                                          comparison.getPredicate());
}

SmallVector<Type> flagtree::getScalarTypes(ValueRange values) {
  SmallVector<Type> types;
  for (Value value : values)
    if (!isTile(value))
      types.push_back(value.getType());
  return types;
}
