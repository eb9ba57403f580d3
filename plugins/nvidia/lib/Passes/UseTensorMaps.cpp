#include "Analysis/Windows.h"
#include "Passes/Passes.h"
#include "Schedule/Marks.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_USETENSORMAPS
#include "Passes.h.inc"

/// For smaller tiles and shorter rows, TMA is no faster than plain copies.
static constexpr int64_t kLeastTileBytes = 2048, kLeastRowBytes = 32;
/// With Triton's pipeliner, TMA is no faster either in a loop that loads at
/// most this much in an iteration.
static constexpr int64_t kLightIterationBytes = 16 << 10;
/// A TMA store needs its own buffer in shared memory, which must fit beside
/// this many pipeline stages.
static constexpr int64_t kStagesBesideStore = 4;
static constexpr int64_t kMostBoxRows = 256;

/// The K dimension of `tile`, which dots sum over, if only dots use it.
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

static int64_t countBytes(Value tile) {
  return ShapedType::getNumElements(getShape(tile)) *
         getElementBytes(tile.getType());
}

static bool isOperandLoad(tt::LoadOp load) {
  Value other = load.getOther();
  return isa<scf::ForOp>(load->getParentOp()) && getShape(load).size() == 2 &&
         !load.getIsVolatile() && findDepth(load) &&
         (!other || matchPattern(other, m_PosZeroFloat()) ||
          matchPattern(other, m_Zero()));
}

/// The loads in loops whose results are operands of dots. TMA is not ordered
/// with the kernel's own writes, so a load must precede all writes, unless the
/// Hopper schedule orders them.
static SmallVector<Operation *> findOperandLoads(tt::FuncOp kernel) {
  SmallVector<Operation *> loads;
  bool followsWrite = false;
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    followsWrite |=
        isa<LoopLikeOpInterface>(op) ? holdsAny(op, mayWrite) : mayWrite(op);
    auto load = dyn_cast<tt::LoadOp>(op);
    if (!load || !isOperandLoad(load))
      return;
    if (followsWrite && !isSchedulable(kernel))
      remarkDeclined(op->getLoc(), "tma",
                     "the load may read what the kernel has stored");
    else
      loads.push_back(load);
  });
  return loads;
}

/// Whether the program neither reads nor writes memory after `store`. The next
/// iteration of a flattened loop may load, as Triton moves those loads up too.
static bool isLast(tt::StoreOp store) {
  auto touchesMemory = [](Operation *op) {
    return mayWrite(op) || isa<tt::LoadOp>(op);
  };
  for (Operation *op = store; !isa<tt::FuncOp>(op); op = op->getParentOp()) {
    for (Operation *later = op; (later = later->getNextNode());)
      if (holdsAny(later, touchesMemory))
        return false;
    if (isa<LoopLikeOpInterface>(op) &&
        (!op->hasAttr(kFlattenAttr) || holdsAny(op, [&](Operation *other) {
          return other != store && mayWrite(other);
        })))
      return false;
  }
  return true;
}

/// The stores that end a program and write the result of a loop with a dot.
static SmallVector<Operation *> findResultStores(tt::FuncOp kernel) {
  SmallVector<Operation *> stores;
  kernel.walk([&](tt::StoreOp store) {
    Value tile = store.getValue();
    if (getShape(tile).size() != 2 || getShape(tile)[0] > kMostBoxRows ||
        !isFloat(tile) || !isLast(store))
      return;
    for (auto loop : store->getBlock()->getOps<scf::ForOp>()) {
      int64_t loaded = 0;
      loop.walk([&](tt::LoadOp load) {
        loaded += isOperandLoad(load) ? countBytes(load) : 0;
      });
      // With a second dot, one of the operands stays in shared memory too.
      if (llvm::hasSingleElement(loop.getOps<tt::DotOp>()) &&
          countBytes(tile) + kStagesBesideStore * loaded <= kSharedBytes)
        return stores.push_back(store);
    }
  });
  return stores;
}

static bool suitsTensorMap(const Window &window) {
  int64_t bytes = getElementBytes(window.tile), inner = !window.isTransposed;
  auto decline = [&](const Twine &why, const Twine &advice = "") {
    remarkDeclined(window.access->getLoc(), "tma", why, advice);
    return false;
  };
  if (window.tile.getDimSize(inner) * bytes < kLeastRowBytes ||
      window.tile.getNumElements() * bytes < kLeastTileBytes)
    return decline("the tile is too small to gain");
  auto load = dyn_cast<tt::LoadOp>(window.access);
  if (!load)
    return !window.isTransposed && bytes <= 4;
  if (bytes > 2)
    return decline("only operands of 8 and 16 bits gain");
  if (bytes == 1 && findDepth(load) != inner)
    return decline(
        "the tensor cores take 8-bit operands only with K contiguous",
        "store the tensor transposed");
  return true;
}

/// Returns the descriptor, and then the coordinates.
static Values addTensorMap(Builder &b, const Window &window, LaunchPlan &plan,
                           bool spelledAsTensor) {
  int64_t rows = window.tile.getDimSize(window.isTransposed),
          columns = window.tile.getDimSize(!window.isTransposed);
  plan.require(window.guard);
  Values operands{plan.derive(
      AddedArgument::TensorMap,
      tt::DescriptorType::get(b.getContext(),
                              window.tile.clone({1, 1, rows, columns}),
                              spelledAsTensor),
      window.stride,
      {{"pointer", window.root.getArgNumber()},
       {"rows", rows},
       {"columns", columns}})};
  auto getIndex = [&](int shift) -> Value {
    return Expr(b, window.offset).unsignedShiftRight(shift) &
           llvm::maxUIntN(kWindowIndexBits);
  };
  for (Value index : {getIndex(kWindowStepBits + kWindowIndexBits),
                      getIndex(kWindowStepBits), window.row, window.column})
    operands.push_back(Expr(b, index).to(b.getI32Type()));
  return operands;
}

static void moveThroughMap(const Window &window, LaunchPlan &plan,
                           bool spelledAsTensor) {
  Builder b(window.access->getLoc(), window.access);
  Values operands = addTensorMap(b, window, plan, spelledAsTensor);
  ValueRange indices = ValueRange(operands).drop_front();
  if (auto store = dyn_cast<tt::StoreOp>(window.access)) {
    remarkDone(b.getLoc(), "tma",
               "the tile is stored by TMA, while the next one starts");
    tt::DescriptorStoreOp::create(b, operands[0], store.getValue(), indices)
        ->setAttr(kLastStoreAttr, b.getUnitAttr());
    return store.erase();
  }
  remarkDone(b.getLoc(), "tma", "the tile is loaded by TMA");
  ArrayRef<int64_t> block =
      cast<tt::DescriptorType>(operands[0].getType()).getBlock().getShape();
  Value tile =
      tt::DescriptorLoadOp::create(b, window.tile.clone(block.take_back(2)),
                                   operands[0], indices, nullptr, nullptr);
  if (window.isTransposed)
    tile = tt::TransOp::create(b, window.tile, tile, ArrayRef<int32_t>{1, 0});
  // Two transpositions in a row would go through registers.
  for (Operation *user : llvm::make_early_inc_range(window.access->getUsers()))
    if (auto swap = dyn_cast<tt::TransOp>(user);
        swap && window.isTransposed && swap.getOrder()[0] == 1)
      replaceOp(swap, tile.getDefiningOp()->getOperand(0));
  replaceOp(window.access, tile);
}

static void dropLightLoops(SmallVector<Window> &windows) {
  DenseMap<Block *, int64_t> bytes;
  for (Window &window : windows)
    bytes[window.access->getBlock()] += countBytes(window.access->getResult(0));
  llvm::erase_if(windows, [&](const Window &window) {
    if (bytes[window.access->getBlock()] > kLightIterationBytes)
      return false;
    remarkDeclined(window.access->getLoc(), "tma",
                   "the loop loads too little in an iteration to gain",
                   "use larger blocks");
    return true;
  });
}

namespace {
struct UseTensorMaps : impl::UseTensorMapsBase<UseTensorMaps> {
  using Base::Base;

  bool rewrite(tt::FuncOp kernel) {
    scalarizeAdvances(kernel);
    SmallVector<Operation *> accesses = findOperandLoads(kernel);
    if (isSchedulable(kernel) && mapsStores)
      accesses.append(findResultStores(kernel));
    SmallVector<Window> windows;
    for (Operation *access : accesses)
      if (std::optional<Window> window = describeWindow(access))
        windows.push_back(*window);
    Alignment alignment(kernel);
    LaunchPlan plan(kernel);
    llvm::erase_if(windows, [&](const Window &window) {
      return !suitsTensorMap(window) || !isLegal(window, alignment, plan);
    });
    if (!isSchedulable(kernel))
      dropLightLoops(windows);
    for (const Window &window : windows) {
      moveThroughMap(window, plan, spelledAsTensor);
      recordRewrite(kernel, "tma");
    }
    eraseDeadCode(kernel);
    return !windows.empty();
  }

  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || (isScheduledByHand(kernel) && !isSchedulable(kernel)) ||
        findOperandLoads(kernel).empty())
      return;
    // Work on a copy, so that loops stay unchanged unless one is rewritten.
    auto copy = cast<tt::FuncOp>(OpBuilder(kernel).clone(*kernel));
    (rewrite(copy) ? kernel : copy).erase();
  }
};
} // namespace
} // namespace flagtree::nvidia
