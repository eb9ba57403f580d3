#include "Analysis/Windows.h"
#include "Analysis/DeadLanes.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

static constexpr int64_t kMaxStrideBytes = int64_t(1) << 40;

namespace {
/// An operation that keeps an index in bounds along one dimension of a tile:
/// `index % limit`, or `where(index < limit, index, ...)`. Below `limit`, its
/// result equals `index`.
struct Wrap {
  Value result, index, limit;
  size_t dim;
};
} // namespace

static std::optional<Wrap> matchWrap(Operation *op, size_t dim) {
  if (isa<arith::RemSIOp>(op))
    return Wrap{op->getResult(0), op->getOperand(0), op->getOperand(1), dim};
  auto choice = dyn_cast<arith::SelectOp>(op);
  auto below =
      choice ? choice.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (below && below.getPredicate() == arith::CmpIPredicate::slt &&
      below.getLhs() == choice.getTrueValue())
    return Wrap{choice, below.getLhs(), below.getRhs(), dim};
  return std::nullopt;
}

BlockArgument findRoot(Value pointer) {
  if (Operation *op = pointer.getDefiningOp())
    return isa<tt::AddPtrOp, tt::BitcastOp>(op) ? findRoot(op->getOperand(0))
                                                : nullptr;
  auto argument = cast<BlockArgument>(pointer);
  Operation *owner = argument.getOwner()->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(owner))
    return findRoot(loop.getTiedLoopInit(argument)->get());
  return isa<tt::FuncOp>(owner) && argument.getOwner()->isEntryBlock()
             ? argument
             : nullptr;
}

/// Finds each `Wrap` of a 1-D index that affects the operands of `load` along
/// just one dimension.
static SmallVector<Wrap> findWraps(tt::LoadOp load) {
  llvm::MapVector<Operation *, SmallVector<Wrap>> found;
  for (size_t loadDim : {0, 1}) {
    llvm::SetVector<std::pair<Value, int64_t>> reached;
    for (Value tile : load->getOperands())
      reached.insert({tile, loadDim});
    for (size_t next = 0; next < reached.size(); ++next) {
      auto [tile, dim] = reached[next];
      Operation *op = tile.getDefiningOp();
      if (!op || !isTile(tile) || dim < 0)
        continue;
      if (auto wrap = matchWrap(op, loadDim);
          wrap && getShape(tile).size() == 1)
        found[op].push_back(*wrap);
      if (auto sources = getDimensionSources(op))
        reached.insert({op->getOperand(0), (*sources)[dim]});
      else if (isa<tt::AddPtrOp>(op) || op->hasTrait<OpTrait::Elementwise>())
        for (Value operand : op->getOperands())
          reached.insert({operand, dim});
    }
  }
  SmallVector<Wrap> wraps;
  for (auto &[op, along] : found)
    if (along.size() == 1)
      wraps.push_back(along[0]);
  return wraps;
}

/// Where the elements with `index >= limit` never affect a store, makes
/// `analysis` use the plain index instead of the wrapped one. Returns the
/// rectangle of the elements that still matter.
static Box unwrap(Builder &b, AccessAnalysis &analysis, tt::LoadOp load) {
  ArrayRef<int64_t> shape = getShape(load);
  Box alive = analysis.getWholeBox(shape);
  Type i64 = b.getI64Type();
  for (auto [wrapped, index, limits, dim] : findWraps(load)) {
    Value limit = analysis.getUniform(limits);
    if (!limit || !areLanesDead(load, dim, index, limits))
      continue;
    std::optional<AffineTile> line = AccessAnalysis(b).getAffine(index);
    if (!line || line->strides[0].getConstant() != 1)
      continue;
    analysis.substitute(wrapped, *line);
    Expr start = line->start.to(i64);
    // The store's mask may compute the same indices in 32 bits.
    int64_t last =
        llvm::maxIntN(std::min(getElementBits(index.getType()), 32u)) -
        shape[dim];
    alive.guard = alive.guard & line->guard & (start >= 0) & (start <= last);
    alive.upper[dim] =
        alive.upper[dim].min(Expr(b, limit).to(i64).max(start) - start);
  }
  return alive;
}

std::optional<Window> describeWindow(Operation *access) {
  Builder b(access->getLoc(), access);
  auto decline = [&](const Twine &why) {
    remarkDeclined(access->getLoc(), "tma", why);
    return std::nullopt;
  };
  AccessAnalysis analysis(b);
  Value tile = access->getOperand(0), mask = getMask(access);
  ArrayRef<int64_t> shape = getShape(tile);
  auto load = dyn_cast<tt::LoadOp>(access);
  Box alive = load ? unwrap(b, analysis, load) : analysis.getWholeBox(shape);
  std::optional<StridedPointers> pointers = analysis.getPointers(tile);
  if (!pointers)
    return decline(
        "the rows are gathered: their addresses are not a base and a stride");
  std::optional<Box> box =
      mask ? analysis.getBox(mask) : analysis.getWholeBox(shape);
  if (!box)
    return decline("the mask is not a rectangle");
  const AffineTile &offsets = pointers->offsets;
  size_t inner = offsets.strides[1].getConstant() == 1, outer = 1 - inner;
  if (offsets.strides[inner].getConstant() != 1)
    return decline("neither dimension of the tile is contiguous");
  BlockArgument root = findRoot(pointers->base);
  if (!root)
    return decline("the address does not come from one argument of the kernel");
  int64_t bytes = tt::getPointeeBytes(tile.getType());

  auto skipped = [&](size_t dim) {
    return -box->upper[dim].min(alive.upper[dim]) + shape[dim];
  };
  auto address = [&](Value pointer) {
    return Expr(b, tt::PtrToIntOp::create(b, b.getI64Type(), pointer));
  };
  Expr stride = offsets.strides[outer] * bytes, row = skipped(outer),
       column = skipped(inner);
  return Window{access,
                cast<RankedTensorType>(tt::getLoadedType(tile.getType())),
                root,
                inner == 0,
                stride,
                address(pointers->base) - address(root) +
                    (offsets.start - column) * bytes - row * stride,
                row,
                column,
                offsets.guard & box->guard & alive.guard &
                    (box->lower[0] == 0) & (box->lower[1] == 0) & (stride > 0) &
                    (stride < kMaxStrideBytes)};
}

bool isLegal(const Window &window, const Alignment &alignment,
             LaunchPlan &plan) {
  auto isAligned = [&](Value part) {
    return alignment.getDivisor(part) == kWidest;
  };
  auto decline = [&](const Twine &why, const Twine &advice = "") {
    remarkDeclined(window.access->getLoc(), "tma", why, advice);
    return false;
  };
  if (!llvm::all_of(ValueRange{window.root, window.stride}, isAligned))
    return decline("rows are not known to start at multiples of 16 bytes",
                   "pad the tensor's rows to a multiple of 16 bytes");
  if (!isAligned(window.offset) ||
      alignment.getDivisor(window.column) * getElementBytes(window.tile) <
          kWidest)
    return decline(
        "the tile is not known to start and end at multiples of 16 bytes",
        "state the alignment of loaded offsets with tl.multiple_of");
  if (!plan.isFixed(window.stride))
    return decline("the stride of the rows varies within a launch");
  if (!plan.canBound(window.guard) || matchPattern(window.guard, m_Zero()))
    return decline(
        "the launcher cannot check that the tile is a strided block, "
        "as that depends on loaded values");
  return true;
}

} // namespace flagtree::nvidia
