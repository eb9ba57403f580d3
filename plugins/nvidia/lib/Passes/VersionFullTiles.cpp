#include "Analysis/Alignment.h"
#include "Passes/Passes.h"
#include "Passes/Versioning.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_VERSIONFULLTILES
#include "Passes.h.inc"

namespace {
/// An access that could be vectorised more widely without its mask.
struct Candidate {
  Operation *access;
  Value mask;
  /// True if every element of the mask is. Computed just before the access.
  Value isFull;
};
} // namespace

static std::optional<Candidate>
examine(Operation *op, const Alignment &alignment, int64_t threads) {
  if (!isTileAccess(op) || isa<tt::AtomicRMWOp>(op) || !getMask(op))
    return std::nullopt;
  AccessWidth width = alignment.getWidth(op, threads);
  if (width.masked == width.unmasked)
    return std::nullopt;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  std::optional<Expr> isFull = AccessAnalysis(b).getFull(getMask(op));
  if (!isFull || isFull->isZero())
    return std::nullopt;
  return Candidate{op, getMask(op), *isFull};
}

/// The condition that the masks of `candidates` are all true. It covers the
/// masks that can be checked at the insertion point, and adds them to `masks`.
static Expr checkMasks(Builder &b, ArrayRef<Candidate> candidates,
                       IRMapping &hoisted, SetVector<Value> &masks) {
  Expr allFull = boolean(b, true);
  for (const Candidate &candidate : candidates)
    if (Value isFull = hoist(b, candidate.isFull, hoisted); isFull) {
      remarkDone(candidate.access->getLoc(), "full-tiles",
                 "runs without its mask in tiles that are not at an edge");
      if (masks.insert(candidate.mask))
        allFull = allFull & isFull;
    }
  return hide(allFull);
}

static void dropTrueMasks(Block &block) {
  block.walk([](Operation *op) {
    if (isa<tt::LoadOp, tt::StoreOp>(op) && getMask(op) &&
        matchPattern(getMask(op), m_One()))
      dropMask(op);
  });
}

/// Fills `full` with a copy of `ragged` that assumes `masks` to be all true.
static void copyUnmasked(Block &ragged, Block &full, ArrayRef<Value> masks,
                         IRMapping &copies) {
  auto b = Builder::atBlockEnd(full.getParentOp()->getLoc(), &full);
  for (Operation &op : ragged)
    b.clone(op, copies);
  b.setInsertionPointToStart(&full);
  for (Value mask : masks)
    copies.lookupOrDefault(mask).replaceUsesWithIf(
        Expr::constant(b, mask.getType(), true), [&](OpOperand &use) {
          // Selects of floats stay. Without one between them, two operations
          // may be fused and rounded only once.
          auto select = dyn_cast<arith::SelectOp>(use.getOwner());
          return (select ? !isFloat(select) : isTileAccess(use.getOwner())) &&
                 full.findAncestorOpInBlock(*use.getOwner());
        });
  dropTrueMasks(full);
}

/// Inserts an unmasked copy before `loop`, which runs the iterations up to the
/// first with a partly false mask. That needs one of `candidates` whose mask
/// can be checked at the start of an iteration.
static bool splitTail(scf::ForOp loop, ArrayRef<Candidate> candidates) {
  Builder b(loop.getLoc(), loop);
  SetVector<Value> masks;
  scf::WhileOp head = createHead(loop);
  b.setInsertionPoint(head.getConditionOp());
  Expr index(b, head.getBeforeArguments()[0]);
  IRMapping hoisted, copies;
  hoisted.map(loop.getInductionVar(), Value(index));
  head.getConditionOp().getConditionMutable().assign(
      (index < loop.getUpperBound()) &
      checkMasks(b, candidates, hoisted, masks));
  if (masks.empty()) {
    eraseHead(head, loop);
    return false;
  }
  copies.map(loop.getBody()->getArguments(), head.getAfterArguments());
  copyUnmasked(*loop.getBody(), *head.getAfterBody(), masks.getArrayRef(),
               copies);
  b.setInsertionPoint(head.getYieldOp());
  head.getYieldOp()->insertOperands(
      0, Value(Expr(b, head.getAfterArguments()[0]) + loop.getStep()));
  return true;
}

/// Wraps `first` and the rest of its block in an `scf.if` on the masks of those
/// `candidates` that can be checked before it. Returns the unmasked branch, or
/// null.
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
  SetVector<Value> masks;
  Expr allFull =
      checkMasks(b,
                 llvm::filter_to_vector(candidates,
                                        [&](const Candidate &candidate) {
                                          return isInTail(candidate.access);
                                        }),
                 hoisted, masks);
  if (masks.empty())
    return nullptr;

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
  copyUnmasked(*ragged, *full, masks.getArrayRef(), copies);
  return full;
}

namespace {
struct VersionFullTiles : impl::VersionFullTilesBase<VersionFullTiles> {
  using Base::Base;

  SmallVector<Candidate> findCandidates(Block &block) {
    if (!alignment)
      alignment.emplace(function);
    SmallVector<Candidate> candidates;
    block.walk([&](Operation *op) {
      if (std::optional<Candidate> candidate = examine(op, *alignment, threads))
        candidates.push_back(*candidate);
    });
    return candidates;
  }

  void noteChange() {
    recordRewrite(function, "full-tiles");
    alignment.reset();
  }

  /// Each block is versioned once, and its masked version never again, so the
  /// code grows at most with the depth of nesting.
  void visit(Block &block) {
    SmallVector<Candidate> candidates = findCandidates(block);
    if (candidates.empty())
      return;
    Block *full = nullptr;
    for (const Candidate &candidate : candidates)
      if ((full = versionFrom(block.findAncestorOpInBlock(*candidate.access),
                              candidates)))
        break;
    if (full) {
      noteChange();
      visitNested(*full);
    }
    visitNested(block, full ? full->getParentOp() : nullptr);
  }

  void visitNested(Block &block, Operation *skipped = nullptr) {
    for (Operation &op : block) {
      bool canHoldBranch =
          isa<scf::IfOp>(op) ||
          (isa<scf::ForOp, scf::WhileOp>(op) && !holdsScheduledCode(&op));
      if (&op == skipped || !canHoldBranch)
        continue;
      // An `scf.if` that yields tiles would convert their layout in every
      // iteration.
      auto loop = dyn_cast<scf::ForOp>(op);
      if (splitsLoops && loop && !loop.getUnsignedCmp() &&
          llvm::any_of(loop.getResults(), isTile) &&
          splitTail(loop, findCandidates(*loop.getBody()))) {
        noteChange();
        continue;
      }
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          visit(nested);
    }
  }

  void runOnOperation() override {
    for (auto each : getOperation().getOps<tt::FuncOp>()) {
      function = each;
      alignment.reset();
      for (Block &block : function.getBody())
        visit(block);
    }
    eraseDeadCode(getOperation());
  }

  tt::FuncOp function;
  std::optional<Alignment> alignment;
};
} // namespace
} // namespace flagtree::nvidia
