#include "Passes/Passes.h"
#include "Support/Builders.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_SPLITFUNCTIONS
#include "Passes.h.inc"

/// So many plain operations cost LLVM as much as a loop or a branch.
static constexpr int64_t kBranchWeight = 64;

static int64_t weigh(Operation *root) {
  int64_t weight = 0;
  root->walk([&](Operation *op) {
    weight += op->getNumRegions() ? kBranchWeight : 1;
  });
  return weight;
}

/// Replaces the operations from `first` up to `end` with a call.
static void outline(SymbolTable &symbols, Operation *first, Operation *end) {
  Builder b(first->getLoc(), first->getContext());
  auto part = func::FuncOp::create(b, "part", b.getFunctionType({}, {}));
  part.setPrivate();
  part->setAttr("llvm.linkage", LLVM::LinkageAttr::get(
                                    b.getContext(), LLVM::Linkage::Internal));
  symbols.insert(part);
  Block *body = part.addEntryBlock();
  body->getOperations().splice(body->end(), end->getBlock()->getOperations(),
                               first->getIterator(), end->getIterator());

  SetVector<Value> captured;
  body->walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!part.getBody().isAncestor(operand.getParentRegion()))
        captured.insert(operand);
  });
  Values arguments;
  IRMapping inside;
  b.setInsertionPointToStart(body);
  for (Value value : captured) {
    if (matchPattern(value, m_Constant())) {
      b.clone(*value.getDefiningOp(), inside);
      continue;
    }
    arguments.push_back(value);
    inside.map(value, body->addArgument(value.getType(), value.getLoc()));
  }
  body->walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(inside.lookupOrDefault(operand.get()));
  });

  auto isOutside = [&](OpOperand &use) {
    return !part->isAncestor(use.getOwner());
  };
  b.setInsertionPointToEnd(body);
  Values results{
      LLVM::ZeroOp::create(b, LLVM::LLVMPointerType::get(b.getContext()))};
  b.setInsertionPoint(end);
  for (Operation &op : *body) {
    for (Value result : op.getResults()) {
      if (llvm::none_of(result.getUses(), isOutside))
        continue;
      if (op.hasTrait<OpTrait::ConstantLike>())
        result.replaceUsesWithIf(b.clone(op)->getResult(0), isOutside);
      else
        results.push_back(result);
    }
  }
  part.setType(b.getFunctionType(body->getArgumentTypes(),
                                 ValueRange(results).getTypes()));
  auto call = func::CallOp::create(b, part, arguments);
  for (auto [result, returned] : llvm::zip_equal(results, call.getResults()))
    result.replaceUsesWithIf(returned, isOutside);
  b.setInsertionPointToEnd(body);
  func::ReturnOp::create(b, results);
}

namespace {
struct SplitFunctions : impl::SplitFunctionsBase<SplitFunctions> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      kernel.walk([&](Block *block) { split(symbols, *block); });
  }

  void split(SymbolTable &symbols, Block &block) {
    int64_t limit = branches * kBranchWeight, total = 0, weight = 0;
    // A variable on a part's stack would be gone when the next part uses it.
    Operation *first = &block.front();
    for (auto variable : block.getOps<LLVM::AllocaOp>())
      first = variable->getNextNode();
    SmallVector<Operation *> starts{first};
    for (Operation &op :
         llvm::make_range(first->getIterator(), block.back().getIterator())) {
      int64_t own = weigh(&op);
      if (weight > 0 && weight + own > limit) {
        starts.push_back(&op);
        weight = 0;
      }
      weight += own;
      total += own;
    }
    if (total <= 2 * limit)
      return;
    starts.push_back(block.getTerminator());
    for (auto [first, end] : llvm::zip(starts, llvm::drop_begin(starts)))
      outline(symbols, first, end);
  }
};
} // namespace
} // namespace flagtree::cpu
