#include "flagtree/SubTiles/Division.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace flagtree {
namespace {
class Interleaver {
public:
  explicit Interleaver(OpPredicate isCommon) : isCommon(isCommon) {}

  void visit(Block &block) {
    Operation *stretch = nullptr;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (op.hasTrait<OpTrait::IsTerminator>()) {
        repeatOperands(&op);
      } else if (!holdsAny(&op, isCommon)) {
        stretch = stretch ? stretch : &op;
        OpBuilder(stretch).clone(op, second);
      } else {
        stretch = nullptr;
        if (!isCommon(&op))
          carryBoth(&op);
      }
    }
  }

  /// The second core's value for each of the first's.
  IRMapping second;

private:
  void repeatOperands(Operation *op) {
    size_t deciding =
        isa<scf::ForOp>(op) ? 3 : isa<scf::IfOp, scf::ConditionOp>(op);
    op->insertOperands(
        op->getNumOperands(),
        llvm::map_to_vector(
            op->getOperands().drop_front(deciding),
            [&](Value value) { return second.lookupOrDefault(value); }));
  }

  void carryBoth(Operation *op) {
    repeatOperands(op);
    OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                         op->getResultTypes(), op->getAttrs());
    state.addTypes(op->getResultTypes());
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        Values carried(block.getArguments().drop_front(isa<scf::ForOp>(op)));
        for (Value value : carried)
          second.map(value, block.addArgument(value.getType(), op->getLoc()));
        visit(block);
      }
      state.addRegion()->takeBody(region);
    }
    ResultRange results = OpBuilder(op).create(state)->getResults();
    size_t count = op->getNumResults();
    second.map(results.take_front(count), results.drop_front(count));
    op->replaceAllUsesWith(results.take_front(count));
    op->erase();
  }

  OpPredicate isCommon;
};
} // namespace

void interleaveCores(Block &kernel, Value pairIndex, OpPredicate isCommon) {
  Interleaver interleaver(isCommon);
  interleaver.visit(kernel);
  Builder b(pairIndex.getLoc(), &kernel.front());
  interleaver.second.lookup(pairIndex).replaceAllUsesWith(i64(b, 1));
}

} // namespace flagtree
