#include "Passes/AccessWidth.h"
#include "Passes/Passes.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_VERSIONFULLTILES
#include "Passes.h.inc"

/// Whether Triton pipelines or specialises something in `op`. A branch inside
/// such a loop would stop that, and a copy of one would double compile time.
static bool holdsScheduledCode(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        bool isScheduled =
            isa<tt::DotOp, tt::DotScaledOp, tt::CallOp>(inner) ||
            inner->getName().stripDialect().contains("descriptor") ||
            inner->hasAttr("tt.num_stages") ||
            inner->hasAttr("tt.warp_specialize") ||
            inner->hasAttr("tt.flatten");
        return isScheduled ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// `scalar` as it can be computed at the builder's insertion point, or null.
static Value hoist(OpBuilder &b, Value scalar, IRMapping &copies,
                   int depth = 256) {
  if (copies.contains(scalar))
    return copies.lookup(scalar);
  if (DominanceInfo().properlyDominates(scalar, &*b.getInsertionPoint()))
    return scalar;
  Operation *op = scalar.getDefiningOp();
  if (depth == 0 || !op || isTile(scalar) || op->getNumRegions() != 0 ||
      !isPure(op) || !llvm::all_of(op->getOperands(), [&](Value operand) {
        return bool(hoist(b, operand, copies, depth - 1));
      }))
    return {};
  b.clone(*op, copies);
  return copies.lookup(scalar);
}

namespace {
/// An access that its mask makes narrow.
struct Candidate {
  Operation *access;
  Value mask;
  /// Holds if the whole mask does. Computed just before the access.
  Value isFull;
};
} // namespace

static std::optional<Candidate> examine(Operation *op, int64_t threads) {
  Value mask = TypeSwitch<Operation *, Value>(op)
                   .Case<tt::LoadOp, tt::StoreOp>(
                       [](auto access) { return access.getMask(); })
                   .Default(Value());
  if (!mask || !isTile(mask))
    return std::nullopt;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  AccessAnalysis analysis(b);
  if (!isNarrowedByMask(analysis, op->getOperand(0), mask, threads))
    return std::nullopt;
  std::optional<Box> box = analysis.getBox(mask);
  if (!box)
    return std::nullopt;
  Expr isFull = box->covers(getShape(mask));
  return isFull.isZero() ? std::nullopt
                         : std::optional(Candidate{op, mask, isFull});
}

static void dropTrueMasks(Block &block) {
  block.walk([](Operation *op) {
    auto isTrue = [](Value mask) {
      return mask && matchPattern(mask, m_One());
    };
    if (auto load = dyn_cast<tt::LoadOp>(op); load && isTrue(load.getMask())) {
      load.getOtherMutable().clear();
      load.getMaskMutable().clear();
    } else if (auto store = dyn_cast<tt::StoreOp>(op);
               store && isTrue(store.getMask())) {
      store.getMaskMutable().clear();
    }
  });
}

/// Versions `first` and the rest of its block, on as many `candidates` as can
/// be checked beforehand. Returns the version without their masks, or null.
static Block *versionFrom(Operation *first, ArrayRef<Candidate> candidates) {
  Block *block = first->getBlock();
  auto tail = llvm::make_range(first->getIterator(), std::prev(block->end()));
  auto isInTail = [&](Operation *op) {
    op = block->findAncestorOpInBlock(*op);
    return op && op != block->getTerminator() && !op->isBeforeInBlock(first);
  };
  SmallVector<Value> escaping;
  for (Operation &op : tail) {
    if (holdsScheduledCode(&op))
      return nullptr;
    for (Value result : op.getResults())
      if (!llvm::all_of(result.getUsers(), isInTail))
        escaping.push_back(result);
  }
  if (llvm::any_of(escaping, isTile))
    return nullptr;

  ImplicitLocOpBuilder b(first->getLoc(), first);
  IRMapping hoisted;
  llvm::MapVector<Value, Value> checks;
  for (const Candidate &candidate : candidates)
    if (isInTail(candidate.access) && !checks.contains(candidate.mask))
      if (Value isFull = hoist(b, candidate.isFull, hoisted))
        checks[candidate.mask] = isFull;
  if (checks.empty())
    return nullptr;
  Expr allFull = Expr::constant(b, b.getI1Type(), true);
  IRMapping unmasked;
  for (auto [mask, isFull] : checks) {
    allFull = allFull & isFull;
    unmasked.map(mask, Value(Expr::constant(b, mask.getType(), true)));
  }

  auto branch = scf::IfOp::create(b, ValueRange(escaping).getTypes(), allFull,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [old, result] : llvm::zip_equal(escaping, branch.getResults()))
    old.replaceUsesWithIf(
        result, [&](OpOperand &use) { return !isInTail(use.getOwner()); });
  Block *full = branch.thenBlock(), *ragged = branch.elseBlock();
  ragged->getOperations().splice(ragged->end(), block->getOperations(),
                                 tail.begin(), tail.end());
  b.setInsertionPointToEnd(ragged);
  scf::YieldOp::create(b, escaping);

  IRMapping copies;
  b.setInsertionPointToEnd(full);
  for (Operation &op : *ragged)
    b.clone(op, copies);
  for (auto [mask, allTrue] : unmasked.getValueMap())
    copies.lookupOrDefault(mask).replaceUsesWithIf(
        allTrue, [&](OpOperand &use) {
          return branch.getThenRegion().isAncestor(
              use.getOwner()->getParentRegion());
        });
  dropTrueMasks(*full);
  return full;
}

namespace {
struct VersionFullTiles : impl::VersionFullTilesBase<VersionFullTiles> {
  using Base::Base;

  /// Each block is versioned once, and ragged versions never again, so code
  /// grows at most with the depth of nesting.
  void visit(Block &block) {
    SmallVector<Candidate> candidates;
    block.walk([&](Operation *op) {
      if (std::optional<Candidate> candidate = examine(op, threads))
        candidates.push_back(*candidate);
    });
    if (candidates.empty())
      return;
    Block *full = nullptr;
    for (const Candidate &candidate : candidates)
      if ((full = versionFrom(block.findAncestorOpInBlock(*candidate.access),
                              candidates)))
        break;
    if (full) {
      getOperation()->setAttr(kRewrittenAttr, UnitAttr::get(&getContext()));
      visitNested(*full);
    }
    visitNested(block, full ? full->getParentOp() : nullptr);
  }

  void visitNested(Block &block, Operation *skipped = nullptr) {
    for (Operation &op : block) {
      bool canHoldBranch =
          isa<tt::FuncOp, scf::IfOp>(op) ||
          (isa<scf::ForOp, scf::WhileOp>(op) && !holdsScheduledCode(&op));
      if (&op == skipped || !canHoldBranch)
        continue;
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          visit(nested);
    }
  }

  void runOnOperation() override {
    visitNested(*getOperation().getBody());
    eraseDeadCode(getOperation());
  }
};
} // namespace
} // namespace flagtree::nvidia
