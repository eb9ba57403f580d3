#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_OVERLAPLAUNCHES
#include "Passes.h.inc"

/// Only Triton 3.9 has operations for these instructions.
static void createInstruction(ImplicitLocOpBuilder &b, StringRef text) {
  createAssembly(b, text, "=r,~{memory}", /*isPure=*/false);
}

static bool controlsDependents(Operation *op) {
  auto assembly = dyn_cast<tt::InlineAsmOp>(op);
  return isa<tt::GridWaitOp, tt::GridLaunchDependentsOp>(op) ||
         (assembly && assembly.getAsmString().contains("griddepcontrol"));
}

namespace {
struct OverlapLaunches : impl::OverlapLaunchesBase<OverlapLaunches> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    bool isHandwritten = false, isShort = true;
    getOperation().walk([&](Operation *op) {
      isHandwritten |= controlsDependents(op);
      // Waiting programs take room from other streams, which these may need.
      isShort &=
          !isa<LoopLikeOpInterface, tt::AtomicPollOp, tt::InlineAsmOp>(op);
    });
    if (!kernel || isHandwritten)
      return;
    auto b =
        ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
    createInstruction(b, "griddepcontrol.wait; // $0");
    if (isShort)
      createInstruction(b, "griddepcontrol.launch_dependents; // $0");
    record(kernel, "overlaps", {isShort});
    recordRewrite(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
