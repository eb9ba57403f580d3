#include "Passes/Passes.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_SKIPFULLSELECTS
#include "Passes.h.inc"

/// With fewer elements, the branch costs more than the `arith.select`.
static constexpr int64_t kLeastElements = 2048;
static constexpr int kSearchDepth = 12;

/// Whether `tile` is computed elementwise from a `tt.dot` in `block`.
static bool followsProduct(Value tile, Block *block, int depth = kSearchDepth) {
  Operation *op = tile.getDefiningOp();
  if (!op || op->getBlock() != block || depth == 0)
    return false;
  if (isa<tt::DotOp>(op))
    return true;
  return op->hasTrait<OpTrait::Elementwise>() &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return followsProduct(operand, block, depth - 1);
         });
}

/// Recomputes `mask` at the insertion point, so that the other branch need not
/// compute it.
static void recompute(Builder &b, Value mask, Block *block, IRMapping &copies,
                      int depth = kSearchDepth) {
  Operation *op = mask.getDefiningOp();
  if (!op || op->getBlock() != block || !isTile(mask) || depth == 0 ||
      copies.contains(mask) || !isPure(op) || op->getNumRegions() != 0)
    return;
  for (Value operand : op->getOperands())
    recompute(b, operand, block, copies, depth - 1);
  b.clone(*op, copies);
}

/// The operation that yields the masked result of a dot: `select` itself, or,
/// if `select` chooses between two constants, the addition of it to the dot's
/// result. Null if there is none.
static Operation *findMasked(arith::SelectOp select) {
  Block *block = select->getBlock();
  if (followsProduct(select.getTrueValue(), block))
    return select;
  if (!select->hasOneUse() ||
      !matchPattern(select.getTrueValue(), m_Constant()))
    return nullptr;
  Operation *user = *select->user_begin();
  return isa<arith::AddFOp>(user) && followsProduct(user->getResult(0), block)
             ? user
             : nullptr;
}

static bool skipWhenFull(arith::SelectOp select, Operation *masked) {
  Builder b(select.getLoc(), masked);
  std::optional<Expr> isFull = AccessAnalysis(b).getFull(select.getCondition());
  if (!isFull || isFull->getConstant())
    return false;
  remarkDone(
      select.getLoc(), "selects",
      "tl.where runs only in tiles that the edge of its condition crosses");
  Block *block = select->getBlock();
  auto finish = [&](IRMapping &copies) {
    if (masked != select)
      b.clone(*masked, copies);
    return Values{copies.lookup(masked->getResult(0))};
  };
  replaceOp(masked, createIf(
                        b, *isFull, select.getType(),
                        [&] {
                          IRMapping copies;
                          copies.map(select.getResult(), select.getTrueValue());
                          return finish(copies);
                        },
                        [&] {
                          IRMapping copies;
                          recompute(b, select.getCondition(), block, copies);
                          b.clone(*select, copies);
                          return finish(copies);
                        }));
  return true;
}

namespace {
struct SkipFullSelects : impl::SkipFullSelectsBase<SkipFullSelects> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || (isScheduledByHand(kernel) && !isSchedulable(kernel)))
      return;
    SmallVector<std::pair<arith::SelectOp, Operation *>> found;
    kernel.walk([&](arith::SelectOp select) {
      if (isa<scf::ForOp>(select->getParentOp()) && isFloat(select) &&
          isTile(select.getCondition()) &&
          ShapedType::getNumElements(getShape(select)) >= kLeastElements)
        if (Operation *masked = findMasked(select))
          found.push_back({select, masked});
    });
    // Both operands of an addition may be selects, and rewriting the first
    // erases the addition.
    llvm::SmallPtrSet<Operation *, 4> done;
    for (auto [select, masked] : found)
      if (done.insert(masked).second && skipWhenFull(select, masked))
        recordRewrite(kernel, "selects");
    eraseDeadCode(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
