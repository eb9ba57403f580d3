#include "Passes/Passes.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_CHOOSEWARPS
#include "Passes.h.inc"

/// One wgmma instruction of a warp group computes 64 rows. If the results of
/// dots take over half of a thread's registers, too few remain for the rest.
static constexpr int64_t kGroupRows = 64, kGroupThreads = 128,
                         kMostResultRegisters = 127;

/// Whether the result of `op` may depend on which thread holds which element.
static bool seesThreads(Operation *op) {
  auto reshape = dyn_cast<tt::ReshapeOp>(op);
  return isa<tt::InlineAsmOp, tt::CatOp, tt::CallOp, tt::PrintOp>(op) ||
         (isa<tt::ExternOp>(op) && op->getNumOperands() == 0) ||
         (reshape && reshape.getAllowReorder() &&
          !llvm::all_of(op->getUsers(), llvm::IsaPred<tt::ReduceOp>));
}

namespace {
struct ChooseWarps : impl::ChooseWarpsBase<ChooseWarps> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || holdsAny(kernel, seesThreads))
      return;
    DenseMap<Block *, int64_t> registers;
    bool isCrowded = false, canSplit = true;
    kernel.walk([&](tt::DotOp dot) {
      ArrayRef<int64_t> shape = getShape(dot);
      canSplit &= shape.size() == 2 && shape[0] >= 2 * kGroupRows;
      int64_t &sum = registers[dot->getBlock()];
      sum += ShapedType::getNumElements(shape) *
             getElementBytes(dot.getType()) / 4 / kGroupThreads;
      isCrowded |=
          isa<scf::ForOp>(dot->getParentOp()) && sum > kMostResultRegisters;
    });
    if (!isCrowded || !canSplit)
      return;
    recordFact(kernel, "num_warps", Builder(kernel).getI64IntegerAttr(8));
    remarkDone(kernel.getLoc(), "hints",
               "runs with 8 warps, as the results of its dots would take over "
               "half of the registers of 4");
  }
};
} // namespace
} // namespace flagtree::nvidia
