#include "Passes/Passes.h"
#include "Schedule/Marks.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_OVERLAPLAUNCHES
#include "Passes.h.inc"

/// The launcher uses dependent launch only for small grids, so larger grids
/// skip these instructions. They would take as long as a short program does.
static void createInstructions(ImplicitLocOpBuilder &b, bool releasesEarly) {
  std::string text = llvm::formatv(
      "{{ .reg .pred small; .reg .b32 x, y, z; .reg .b64 blocks; "
      "mov.b32 x, %nctaid.x; mov.b32 y, %nctaid.y; mov.b32 z, %nctaid.z; "
      "mul.lo.u32 y, y, z; mul.wide.u32 blocks, x, y; "
      "setp.le.u64 small, blocks, {0}; @small griddepcontrol.wait; {1} } // $0",
      kMostProgramsForOverlap,
      releasesEarly ? "@small griddepcontrol.launch_dependents;" : "");
  createAssembly(b, text, "=r,~{memory}", /*isPure=*/false)
      .getDefiningOp()
      ->setAttr(kLaunchWaitAttr, b.getUnitAttr());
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
      // The next kernel's programs occupy multiprocessors while they wait.
      // These operations may depend on a kernel of another stream that needs
      // them.
      isShort &=
          !isa<LoopLikeOpInterface, tt::AtomicPollOp, tt::InlineAsmOp>(op);
    });
    if (!kernel || isHandwritten)
      return;
    auto b =
        ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
    createInstructions(b, isShort);
    recordFact(kernel, "releases_early", b.getBoolAttr(isShort));
    recordRewrite(kernel, "pdl");
  }
};
} // namespace
} // namespace flagtree::nvidia
