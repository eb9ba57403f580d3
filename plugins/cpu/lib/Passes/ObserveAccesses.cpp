#include "Passes/Passes.h"
#include "Support/Observations.h"
#include "flagtree/Dialect/Tile/MemoryOrder.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Types.h"
#include "flagtree/Transforms/Accesses.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_OBSERVEACCESSES
#include "Passes.h.inc"

static StringRef classify(Operation *access) {
  auto atomic = dyn_cast<tile::AtomicOp>(access);
  if (isSynchronizing(access) && (!atomic || atomic.getInputs().empty()))
    return "poll";
  return describeAccess(access);
}

static bool acquires(Operation *access) {
  return isSynchronizing(access) && !access->use_empty();
}

static int64_t addAccess(Builder &b, Operation *access) {
  auto loop = access->getParentOfType<LoopLikeOpInterface>();
  auto argument = access->getAttrOfType<IntegerAttr>(kArgumentAttr);
  Value value = getAccessedValue(access);
  StringRef kind = classify(access);
  bool waits =
      acquires(access) &&
      (kind == "poll" ||
       (isa_and_present<scf::WhileOp>(loop.getOperation()) && mayWait(loop)));
  NamedAttrList fields;
  fields.set("argument", argument ? argument : b.getI64IntegerAttr(-1));
  fields.set("element_bytes",
             b.getI64IntegerAttr(getElementBytes(value.getType())));
  fields.set("acquires", b.getI64IntegerAttr(acquires(access)));
  fields.set("waits", b.getI64IntegerAttr(waits));
  return addSite(access, "accesses", kind, getShape(value), fields);
}

template <typename Op> static void observeWindow(Builder &b, Op op) {
  Values values{op.getGuard(), op.getBase()};
  llvm::append_range(values, llvm::concat<Value>(op.getStrides(), op.getLower(),
                                                 op.getUpper()));
  int64_t site = addAccess(b, op);
  if constexpr (std::is_same_v<Op, tile::StoreOp>) {
    values.push_back(Expr(b, op.getValue()).bits());
    Expr goesAhead(b, observe(b, Event::Window, site, values, b.getI1Type()));
    for (auto [lower, upper] :
         llvm::zip_equal(op.getLowerMutable(), op.getUpperMutable())) {
      lower.set(goesAhead.select(lower.get(), i64(b, 0)));
      upper.set(goesAhead.select(upper.get(), i64(b, 0)));
    }
  } else {
    observe(b, Event::Window, site, values);
  }
}

/// The monitor gets a tile as the address of its elements.
static Value toTile(Builder &b, Value value) {
  if (isTile(value))
    return value;
  return tensor::SplatOp::create(b, value, ArrayRef<int64_t>{1});
}

static void observeLanes(Builder &b, Operation *op) {
  OpOperand &mask = op->getOpOperand(1);
  Values lanes{toTile(b, op->getOperand(0)), toTile(b, mask.get())},
      values = lanes;
  if (auto scatter = dyn_cast<tile::ScatterOp>(op))
    values.push_back(toTile(b, Expr(b, scatter.getValue()).bits()));
  int64_t site = addAccess(b, op);
  Type answer = isa<tile::GatherOp>(op) ? Type() : mask.get().getType();
  if (Value allowed = observe(b, Event::Lanes, site, values, answer))
    mask.set(allowed);
  b.setInsertionPointAfter(op);
  if (acquires(op))
    observe(b, Event::Acquire, site, lanes);
}

namespace {
struct ObserveAccesses : impl::ObserveAccessesBase<ObserveAccesses> {
  void runOnOperation() override {
    rewriteEach<tile::LoadOp>(getOperation(), observeWindow<tile::LoadOp>);
    rewriteEach<tile::StoreOp>(getOperation(), observeWindow<tile::StoreOp>);
    rewriteEach(getOperation(), [](Builder &b, Operation *op) {
      if (isa<tile::GatherOp, tile::ScatterOp, tile::AtomicOp>(op))
        observeLanes(b, op);
    });
  }
};
} // namespace
} // namespace flagtree::cpu
