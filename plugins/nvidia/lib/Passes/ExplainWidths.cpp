#include "Analysis/Alignment.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_EXPLAINWIDTHS
#include "Passes.h.inc"

static void explain(Operation *access, const Alignment &alignment,
                    int64_t threads) {
  Value pointers = access->getOperand(0);
  int64_t unit = tt::getPointeeBytes(pointers.getType());
  AccessWidth width = alignment.getWidth(access, threads);
  Location line = access->getLoc();
  if (width.masked > 1 || unit >= kWidest)
    return remarkDone(line, "vectors",
                      "a thread moves " + Twine(width.masked * unit) +
                          " bytes at a time");
  if (ShapedType::getNumElements(getShape(pointers)) <= threads)
    return;
  if (width.unmasked > 1)
    return remarkDeclined(line, "vectors",
                          "the edge of the mask may fall within a vector",
                          "make the masked size a multiple of 16 bytes");
  if (llvm::all_of(alignment.get(pointers),
                   [](Runs runs) { return runs.counting == 1; }))
    return remarkDeclined(
        line, "vectors",
        "neighbouring elements are not known to be neighbours "
        "in memory, so each is gathered or scattered");
  remarkDeclined(line, "vectors",
                 "rows are not known to start at aligned addresses",
                 "pad the stride to a multiple of 16 bytes, or state the "
                 "alignment of a loaded offset with tl.multiple_of");
}

namespace {
struct ExplainWidths : impl::ExplainWidthsBase<ExplainWidths> {
  using Base::Base;

  void runOnOperation() override {
    for (auto function : getOperation().getOps<tt::FuncOp>()) {
      Alignment alignment(function);
      // Versioning copies the access of a source line. Report the widest copy,
      // which is the one for full tiles.
      llvm::MapVector<std::pair<Location, OperationName>, Operation *> widest;
      function.walk([&](Operation *op) {
        if (!isTileAccess(op))
          return;
        Operation *&best = widest[{op->getLoc(), op->getName()}];
        if (!best || alignment.getWidth(op, threads).masked >
                         alignment.getWidth(best, threads).masked)
          best = op;
      });
      for (Operation *access : llvm::make_second_range(widest))
        explain(access, alignment, threads);
    }
  }
};
} // namespace
} // namespace flagtree::nvidia
