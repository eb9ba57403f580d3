#include "Analysis/Alignment.h"
#include "Analysis/DeadLanes.h"
#include "Passes/Passes.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_USETENSORMAPS
#include "Passes.h.inc"

/// Smaller tiles and shorter rows are no faster than with plain copies.
static constexpr int64_t kLeastTileBytes = 2048, kLeastRowBytes = 32;
/// Nor is a loop that loads no more than this in a step.
static constexpr int64_t kLightStepBytes = 16 << 10;
static constexpr int64_t kMaxStrideBytes = int64_t(1) << 40;

namespace {
/// A load as a move of the window. The scalars are computed just before it.
struct Window {
  tt::LoadOp load;
  BlockArgument root;
  /// Whether the tile's first dimension is the contiguous one.
  bool isTransposed;
  /// In bytes: between rows, and from `root` to the window's corner.
  Value stride, offset;
  /// Where the tile starts in the window.
  Value row, column;
  Value guard;
};

/// `index % limit` along a dimension of a tile.
using Wrap = std::pair<Operation *, size_t>;
} // namespace

/// The dimension of `tile` that products sum over, if only products use it.
static std::optional<size_t> findDepth(Value tile) {
  std::optional<size_t> depth;
  for (OpOperand &use : tile.getUses()) {
    Operation *user = use.getOwner();
    if (isa<tt::DotOp>(user) && use.getOperandNumber() < 2)
      depth = 1 - use.getOperandNumber();
    else if (auto swap = dyn_cast<tt::TransOp>(user);
             swap && (depth = findDepth(swap)))
      depth = swap.getOrder()[*depth];
    else
      return std::nullopt;
  }
  return depth;
}

static bool mayWrite(Operation *op) {
  if (isa<tt::InlineAsmOp, tt::ExternOp>(op))
    return op->getAttr("pure") != BoolAttr::get(op->getContext(), true);
  return !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
         !isMemoryEffectFree(op) && !hasSingleEffect<MemoryEffects::Read>(op) &&
         op->getName().getStringRef() != "llvm.intr.assume";
}

/// The loads in loops that come before every write, and feed products.
static SmallVector<tt::LoadOp> findOperandLoads(tt::FuncOp kernel) {
  SmallVector<tt::LoadOp> loads;
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<LoopLikeOpInterface>(op) && holdsAny(op, mayWrite))
      return WalkResult::interrupt();
    auto load = dyn_cast<tt::LoadOp>(op);
    if (load && isa<scf::ForOp>(op->getParentOp()) &&
        getShape(load).size() == 2 && isFloat(load) && findDepth(load) &&
        (!load.getOther() || matchPattern(load.getOther(), m_PosZeroFloat())))
      loads.push_back(load);
    return mayWrite(op) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return loads;
}

static BlockArgument findRoot(Value pointer) {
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

/// The remainders of lines that make `load` vary along just one dimension.
static SmallVector<Wrap> findWraps(tt::LoadOp load) {
  llvm::MapVector<Operation *, SmallVector<size_t>> dims;
  for (size_t loadDim : {0, 1}) {
    llvm::SetVector<std::pair<Value, int64_t>> reached;
    for (Value tile : load->getOperands())
      reached.insert({tile, loadDim});
    for (size_t next = 0; next < reached.size(); ++next) {
      auto [tile, dim] = reached[next];
      Operation *op = tile.getDefiningOp();
      if (!op || !isTile(tile) || dim < 0)
        continue;
      if (isa<arith::RemSIOp>(op) && getShape(tile).size() == 1)
        dims[op].push_back(loadDim);
      if (auto sources = getDimensionSources(op))
        reached.insert({op->getOperand(0), (*sources)[dim]});
      else if (isa<tt::AddPtrOp>(op) || op->hasTrait<OpTrait::Elementwise>())
        for (Value operand : op->getOperands())
          reached.insert({operand, dim});
    }
  }
  SmallVector<Wrap> wraps;
  for (auto &[op, along] : dims)
    if (along.size() == 1)
      wraps.push_back({op, along[0]});
  return wraps;
}

/// Treats each `index % limit` whose wrapped lanes are dead as `index`, and
/// returns the box of the lanes that are alive.
static Box unwrap(Builder &b, AccessAnalysis &analysis, tt::LoadOp load) {
  ArrayRef<int64_t> shape = getShape(load);
  Box alive = analysis.getWholeBox(shape);
  Type i64 = b.getI64Type();
  for (auto [wrap, dim] : findWraps(load)) {
    Value index = wrap->getOperand(0),
          limit = analysis.getUniform(wrap->getOperand(1));
    if (!limit || !areLanesDead(load, dim, index, wrap->getOperand(1)))
      continue;
    std::optional<AffineTile> line = AccessAnalysis(b).getAffine(index);
    if (!line || line->strides[0].getConstant() != 1)
      continue;
    analysis.substitute(wrap->getResult(0), *line);
    Expr start = line->start.to(i64);
    int64_t last = llvm::maxIntN(getElementBits(index.getType())) - shape[dim];
    alive.guard = alive.guard & line->guard & (start >= 0) & (start <= last);
    alive.upper[dim] =
        alive.upper[dim].min(Expr(b, limit).to(i64).max(start) - start);
  }
  return alive;
}

static std::optional<Window> describe(tt::LoadOp load) {
  Builder b(load.getLoc(), load);
  AccessAnalysis analysis(b);
  ArrayRef<int64_t> shape = getShape(load);
  Box alive = unwrap(b, analysis, load);
  std::optional<StridedPointers> pointers = analysis.getPointers(load.getPtr());
  std::optional<Box> box = load.getMask() ? analysis.getBox(load.getMask())
                                          : analysis.getWholeBox(shape);
  if (!pointers || !box)
    return std::nullopt;
  const AffineTile &offsets = pointers->offsets;
  size_t inner = offsets.strides[1].getConstant() == 1, outer = 1 - inner;
  int64_t bytes = getElementBytes(load.getType());
  BlockArgument root = findRoot(pointers->base);
  // Only 16-bit operands reach the tensor cores in either order.
  if (!root || offsets.strides[inner].getConstant() != 1 || bytes > 2 ||
      (bytes == 1 && findDepth(load) != inner) ||
      shape[inner] * bytes < kLeastRowBytes ||
      shape[0] * shape[1] * bytes < kLeastTileBytes)
    return std::nullopt;

  auto skipped = [&](size_t dim) {
    return -box->upper[dim].min(alive.upper[dim]) + shape[dim];
  };
  auto address = [&](Value pointer) {
    return Expr(b, tt::PtrToIntOp::create(b, b.getI64Type(), pointer));
  };
  Expr stride = offsets.strides[outer] * bytes, row = skipped(outer),
       column = skipped(inner);
  return Window{load,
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

static bool isLegal(const Window &window, const Alignment &alignment,
                    LaunchPlan &plan) {
  int64_t bytes = getElementBytes(window.load->getResult(0).getType());
  return llvm::all_of(ValueRange{window.root, window.stride, window.offset},
                      [&](Value part) {
                        return alignment.getDivisor(part) == kWidest;
                      }) &&
         alignment.getDivisor(window.column) * bytes >= kWidest &&
         plan.isFixed(window.stride) && plan.canBound(window.guard) &&
         !matchPattern(window.guard, m_Zero());
}

static void loadThroughMap(Window window, LaunchPlan &plan,
                           bool spelledAsTensor) {
  tt::LoadOp load = window.load;
  Builder b(load.getLoc(), load);
  auto type = cast<RankedTensorType>(load.getType());
  int64_t rows = type.getDimSize(window.isTransposed),
          columns = type.getDimSize(!window.isTransposed);
  plan.require(window.guard);
  record(load->getParentOfType<tt::FuncOp>(), "tiles", {rows, columns});
  Value map = plan.derive(
      Derived::TensorMap,
      tt::DescriptorType::get(b.getContext(), type.clone({1, 1, rows, columns}),
                              spelledAsTensor),
      window.stride, window.root);
  auto getIndex = [&](int shift) {
    return Expr(b, window.offset).unsignedShiftRight(shift) &
           llvm::maxUIntN(kWindowIndexBits);
  };
  Values indices{getIndex(kWindowStepBits + kWindowIndexBits),
                 getIndex(kWindowStepBits), window.row, window.column};
  for (Value &index : indices)
    index = Expr(b, index).to(b.getI32Type());
  Value tile = tt::DescriptorLoadOp::create(b, type.clone({rows, columns}), map,
                                            indices, nullptr, nullptr);
  if (window.isTransposed)
    tile = tt::TransOp::create(b, type, tile, ArrayRef<int32_t>{1, 0});
  // Two transpositions in a row would go through registers.
  for (Operation *user : llvm::make_early_inc_range(load->getUsers()))
    if (auto swap = dyn_cast<tt::TransOp>(user);
        swap && window.isTransposed && swap.getOrder()[0] == 1)
      replaceOp(swap, tile.getDefiningOp()->getOperand(0));
  replaceOp(load, tile);
}

namespace {
struct UseTensorMaps : impl::UseTensorMapsBase<UseTensorMaps> {
  using Base::Base;

  bool rewrite(tt::FuncOp kernel) {
    scalarizeAdvances(kernel);
    SmallVector<Window> windows;
    for (tt::LoadOp load : findOperandLoads(kernel))
      if (std::optional<Window> window = describe(load))
        windows.push_back(*window);
    Alignment alignment(kernel);
    LaunchPlan plan(kernel);
    llvm::erase_if(windows, [&](const Window &window) {
      return !isLegal(window, alignment, plan);
    });
    DenseMap<Block *, int64_t> stepBytes;
    for (Window &window : windows)
      stepBytes[window.load->getBlock()] +=
          ShapedType::getNumElements(getShape(window.load)) *
          getElementBytes(window.load.getType());
    llvm::erase_if(windows, [&](const Window &window) {
      return stepBytes[window.load->getBlock()] <= kLightStepBytes;
    });
    for (const Window &window : windows)
      loadThroughMap(window, plan, spelledAsTensor);
    eraseDeadCode(kernel);
    return !windows.empty();
  }

  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || isScheduledByHand(kernel) ||
        findOperandLoads(kernel).empty())
      return;
    // Loops keep their own form unless something is gained.
    auto copy = cast<tt::FuncOp>(OpBuilder(kernel).clone(*kernel));
    (rewrite(copy) ? kernel : copy).erase();
  }
};
} // namespace
} // namespace flagtree::nvidia
