#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::vendor {
#define GEN_PASS_DEF_SIMULATE
#include "Passes.h.inc"

static void simulate(Builder &b, Operation *op) {
  op->removeAttr("chip.offset");
  if (auto copy = dyn_cast<CopyInOp>(op)) {
    replaceOp(op, Value(tile::LoadOp::create(
                      b, copy.getType(), copy.getData(), copy.getAddress(),
                      copy.getStrides(), copy.getLower(), copy.getUpper(),
                      boolean(b, true))));
  } else if (auto copy = dyn_cast<CopyOutOp>(op)) {
    tile::StoreOp::create(b, copy.getData(), copy.getAddress(),
                          copy.getStrides(), copy.getLower(), copy.getUpper(),
                          boolean(b, true));
    op->erase();
  }
}

namespace {
struct Simulate : impl::SimulateBase<Simulate> {
  void runOnOperation() override { rewriteEach(getOperation(), simulate); }
};
} // namespace
} // namespace flagtree::vendor
