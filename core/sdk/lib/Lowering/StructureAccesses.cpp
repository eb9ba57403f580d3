#include "AccessRemarks.h"
#include "Hazards.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_STRUCTUREACCESSES
#include "flagtree/Lowering/Passes.h.inc"

namespace {
/// The operands that `tile.load` and `tile.store` share.
struct Window {
  Value base;
  SmallVector<Value> strides, lower, upper;
  Expr guard;

  bool isProven() const { return guard.getConstant().has_value(); }
};
} // namespace

static std::optional<Window> findWindow(ImplicitLocOpBuilder &b,
                                        Operation *access, Value mask) {
  Value pointers = access->getOperand(0);
  if (!isTile(pointers))
    return std::nullopt;
  AccessAnalysis analysis(b);
  std::optional<StridedPointers> strided = analysis.getPointers(pointers);
  std::optional<Box> box =
      mask ? analysis.getBox(mask) : analysis.getWholeBox(getShape(pointers));
  if (!strided || !box) {
    remarkUndescribed(access, analysis, strided ? mask : pointers);
    return std::nullopt;
  }
  const AffineTile &offsets = strided->offsets;
  Expr guard = offsets.guard & box->guard;
  remarkGuard(access, analysis, mask, guard);
  if (guard.isZero())
    return std::nullopt;
  Value first = tt::AddPtrOp::create(b, strided->base, offsets.start);
  return Window{tt::PtrToIntOp::create(b, b.getI64Type(), first),
                SmallVector<Value>(ArrayRef(offsets.strides)),
                SmallVector<Value>(ArrayRef(box->lower)),
                SmallVector<Value>(ArrayRef(box->upper)), guard};
}

/// Copies the arithmetic behind `tile` to the insertion point, so that index
/// tiles that only a fallback needs cost nothing while its guard holds.
static void recompute(OpBuilder &b, Value tile, IRMapping &copies) {
  BackwardSliceOptions options([](Operation *op) {
    return op->getNumResults() == 1 && isTile(op->getResult(0)) &&
           op->getNumRegions() == 0 && isPure(op) &&
           !isFloat(op->getResult(0)) && !isa<tt::DotOp, tt::HistogramOp>(op);
  });
  options.inclusive = true;
  options.omitBlockArguments = true;
  SetVector<Operation *> slice;
  if (!tile || !tile.getDefiningOp() ||
      failed(getBackwardSlice(tile, &slice, options)))
    return;
  for (Operation *op : slice)
    if (!copies.contains(op))
      b.clone(*op, copies);
}

template <typename Access>
static void buildFallback(ImplicitLocOpBuilder &b, Access access,
                          Region &fallback) {
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&fallback);
  IRMapping copies;
  recompute(b, access.getPtr(), copies);
  recompute(b, access.getMask(), copies);
  auto copy = cast<Access>(b.clone(*access, copies));
  if constexpr (std::is_same_v<Access, tt::StoreOp>)
    copy.getValueMutable().set(
        block->addArgument(access.getValue().getType(), b.getLoc()));
  tile::YieldOp::create(b, copy->getResults());
}

static void structureLoad(ImplicitLocOpBuilder &b, tt::LoadOp load) {
  Type element = getElementTypeOrSelf(load.getType());
  if (load.getIsVolatile() || !element.isIntOrFloat()) {
    if (isTile(load))
      remarkUnstructured(load, load.getIsVolatile() ? "it is volatile"
                                                    : "it reads pointers");
    return;
  }
  std::optional<Window> window = findWindow(b, load, load.getMask());
  if (!window)
    return;
  Value other = load.getOther();
  Value padding = other ? AccessAnalysis(b).getUniform(other) : Value();
  auto structured = tile::LoadOp::create(
      b, load.getType(), padding ? padding : Expr::constant(b, element, 0),
      window->base, window->strides, window->lower, window->upper,
      window->guard);
  if (!window->isProven())
    buildFallback(b, load, structured.getFallback());
  Value result = structured;
  if (other && !padding)
    result = Expr(b, load.getMask()).select(result, other);
  replaceOp(load, result);
}

static void structureStore(ImplicitLocOpBuilder &b, tt::StoreOp store) {
  std::optional<Window> window = findWindow(b, store, store.getMask());
  if (!window)
    return;
  auto structured =
      tile::StoreOp::create(b, store.getValue(), window->base, window->strides,
                            window->lower, window->upper, window->guard);
  if (!window->isProven())
    buildFallback(b, store, structured.getFallback());
  store.erase();
}

namespace {
struct StructureAccesses : impl::StructureAccessesBase<StructureAccesses> {
  void runOnOperation() override {
    getOperation()->walk(recordNarrowOffsets);
    rewriteEach<tt::LoadOp>(getOperation(), structureLoad);
    rewriteEach<tt::StoreOp>(getOperation(), structureStore);
    eraseDeadCode(getOperation());
    getOperation()->walk(recordUnstructuredAccesses);
  }
};
} // namespace
} // namespace flagtree
