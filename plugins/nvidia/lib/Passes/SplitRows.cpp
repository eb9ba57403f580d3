#include "Analysis/Alignment.h"
#include "Passes/Cluster.h"
#include "Passes/Passes.h"
#include "flagtree/Dialect/TT/Barriers.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include <numeric>

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_SPLITROWS
#include "Passes.h.inc"

/// The largest cluster that every Hopper can run.
static constexpr int64_t kParts = 8;
/// A shorter row leaves room for several programs on a multiprocessor.
static constexpr int64_t kLeastElements = 32 << 10;
/// Barriers across the cluster, or more reductions than this, only pay for a
/// row that would spill.
static constexpr size_t kFewReductions = 3;
static constexpr int64_t kSpillingElements = 64 << 10;
static constexpr int64_t kLeastWarps = 4, kMostWarps = 32, kWarpElements = 2048;

static int64_t countElements(Value value) {
  return ShapedType::getNumElements(getShape(value));
}

static bool isRow(Value value) { return countElements(value) > 1; }

static bool isWrite(Operation *op) {
  return isa<tt::StoreOp, tt::AtomicRMWOp>(op);
}

static bool reducesRow(Operation *op) {
  return isa<tt::ReduceOp>(op) && isRow(op->getOperand(0)) &&
         !isRow(op->getResult(0));
}

/// Without this, no row stays in registers until a reduction has ended, and one
/// block streams it faster than several do.
static bool spreadsReduction(Operation *op) {
  return isa<tt::SplatOp, tt::BroadcastOp>(op) && isRow(op->getResult(0)) &&
         dependsOn(op->getResult(0), reducesRow);
}

/// Whether each block can run `op` on its own part of rows of `width` elements.
static bool canSplit(Operation *op, int64_t width) {
  Values values(op->getOperands());
  llvm::append_range(values, op->getResults());
  llvm::erase_if(values, std::not_fn(isRow));
  if (mayAskForBlock(op) || isa<LoopLikeOpInterface>(op) ||
      llvm::any_of(values, [&](Value row) {
        return countElements(row) != width || getShape(row).back() != width;
      }))
    return false;
  if (isWrite(op) || tt::isBarrier(op))
    return op->use_empty();
  if (auto reduction = dyn_cast<tt::ReduceOp>(op))
    return reduction.getCombiner().hasOneBlock() &&
           llvm::all_of(op->getResults(), [](Value result) {
             return getElementTypeOrSelf(result).isIntOrFloat();
           });
  // A volatile load counts as a write.
  return !mayWrite(op) &&
         (values.empty() || op->hasTrait<OpTrait::Elementwise>() ||
          isa_and_present<SplatElementsAttr>(op->getAttr("value")) ||
          isa<scf::IfOp, scf::YieldOp, ub::PoisonOp, tt::LoadOp, tt::AddPtrOp,
              tt::ExternOp, tt::MakeRangeOp, tt::SplatOp, tt::BroadcastOp,
              tt::ExpandDimsOp, tt::ReshapeOp>(op));
}

/// Triton's reduction has a barrier, and a kernel may rely on it to order its
/// accesses. Passing on partial results orders only the loads that they need.
static bool needsBarriers(ArrayRef<Operation *> ops) {
  // Without a write of a row, only the first block has effects.
  bool writesRow = llvm::any_of(ops, [](Operation *op) {
    return isWrite(op) && isRow(op->getOperand(0));
  });
  Operation *next = nullptr;
  for (Operation *op : llvm::reverse(ops)) {
    auto isNeeded = [&](Value row) {
      return op->getBlock() == next->getBlock() &&
             (row.getDefiningOp() == op ||
              dependsOn(row, [&](Operation *source) { return source == op; }));
    };
    if (reducesRow(op))
      next = op;
    else if (tt::isBarrier(op) || (next && isWrite(op)) ||
             (next && writesRow && isa<tt::LoadOp>(op) &&
              llvm::none_of(next->getOperands(), isNeeded)))
      return true;
  }
  return false;
}

/// Gives the rows that `op` defines `length` elements.
static void shorten(Operation *op, int64_t length) {
  for (Value row : llvm::make_filter_range(op->getResults(), isRow)) {
    SmallVector<int64_t> shape(getShape(row));
    shape.back() = length;
    auto type = cast<ShapedType>(row.getType()).clone(shape);
    row.setType(type);
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      constant.setValueAttr(
          cast<SplatElementsAttr>(constant.getValue()).resizeSplat(type));
    for (StringRef name : {kContiguityAttr, kDivisibilityAttr, kConstancyAttr})
      if (auto hint = op->getAttrOfType<DenseIntElementsAttr>(name))
        op->setAttr(name, hint.mapValues(hint.getElementType(), [&](APInt n) {
          return APInt(n.getBitWidth(), std::gcd(n.getSExtValue(), length));
        }));
  }
}

/// Adapts `op`, whose rows are already short, to one block of `cluster`.
static void adapt(Operation *op, const Cluster &cluster, bool hasBarriers) {
  Builder b(op->getLoc(), op);
  Expr rank(b, cluster.getRank());
  auto id = dyn_cast<tt::ProgramIdOp>(op);
  auto count = dyn_cast<tt::NumProgramsOp>(op);
  auto range = dyn_cast<tt::MakeRangeOp>(op);
  if ((id && id.getAxis() == tt::Axis::X) ||
      (count && count.getAxis() == tt::Axis::X)) {
    Expr blocks(b, b.clone(*op)->getResult(0));
    replaceOp(op, Value(blocks / cluster.getSize()));
  } else if (range && isRow(range)) {
    int64_t length = countElements(range);
    Expr part(b, tt::MakeRangeOp::create(b, range.getType(), range.getStart(),
                                         range.getStart() + length));
    replaceOp(op, Value(part +
                        tt::SplatOp::create(b, part.getType(), rank * length)));
  } else if (isWrite(op) && !isRow(op->getOperand(0))) {
    createIf(b, rank == 0, [&] { b.clone(*op); });
    op->erase();
  } else if (hasBarriers && (tt::isBarrier(op) || reducesRow(op))) {
    cluster.synchronize(b);
  }
}

static void split(tt::FuncOp kernel, ArrayRef<Operation *> ops,
                  ArrayRef<tt::ReduceOp> reductions, int64_t length,
                  bool hasBarriers) {
  Block &entry = kernel.front();
  auto b = Builder::atBlockBegin(kernel.getLoc(), &entry);
  Cluster cluster(b, kParts, reductions);
  // As late as it can be, so that the loads need not wait.
  b.setInsertionPoint(&*llvm::find_if(entry, [&](Operation &op) {
    return &op == &entry.back() || holdsAny(&op, reducesRow) ||
           holdsAny(&op, tt::isBarrier);
  }));
  cluster.waitUntilStarted(b);
  for (Operation *op : ops)
    shorten(op, length);
  for (Operation *op : ops)
    adapt(op, cluster, hasBarriers);
  for (tt::ReduceOp reduction : reductions) {
    Builder here(reduction.getLoc(), reduction);
    cluster.completeReduction(here, reduction);
  }
}

namespace {
struct SplitRows : impl::SplitRowsBase<SplitRows> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel)
      return;
    int64_t width = 0;
    SmallVector<Operation *> ops;
    SmallVector<tt::ReduceOp> reductions;
    kernel.getBody().walk([&](Operation *op) {
      ops.push_back(op);
      if (reducesRow(op)) {
        reductions.push_back(cast<tt::ReduceOp>(op));
        width = std::max(width, getShape(op->getOperand(0)).back());
      }
    });
    if (width < kLeastElements || llvm::none_of(ops, spreadsReduction))
      return;
    for (Operation *op : ops)
      if (!canSplit(op, width))
        return remarkDeclined(op->getLoc(), "clusters",
                              "several thread blocks cannot share this " +
                                  op->getName().getStringRef());
    bool hasBarriers = needsBarriers(ops);
    if (width < kSpillingElements &&
        (hasBarriers || reductions.size() > kFewReductions))
      return remarkDeclined(
          reductions.back().getLoc(), "clusters",
          "the thread blocks would wait too long for each other",
          hasBarriers ? "before a reduction, only load what it needs" : "");

    int64_t length = width / kParts,
            warps = std::clamp(length / kWarpElements, kLeastWarps, kMostWarps);
    split(kernel, ops, reductions, length, hasBarriers);
    OpBuilder b(kernel);
    recordFact(kernel, "blocks_per_program", b.getI64IntegerAttr(kParts));
    recordFact(kernel, "num_warps", b.getI64IntegerAttr(warps));
    recordRewrite(kernel, "clusters");
    remarkDone(kernel.getLoc(), "clusters",
               llvm::formatv("{0} thread blocks of {1} warps share each row of "
                             "{2} elements",
                             kParts, warps, width));
  }
};
} // namespace
} // namespace flagtree::nvidia
