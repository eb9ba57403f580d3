// Marks the loops that are long enough for idle threads to take parts of.

#include "Emit/Emitter.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::cpu {

void markShared(Value index, int64_t leastIterations) {
  if (scf::ForOp loop = scf::getForInductionVarOwner(index))
    loop->setAttr(kSharedAttr,
                  OpBuilder(loop).getI64IntegerAttr(leastIterations));
}

void markShared(const Point &point, ArrayRef<int64_t> shape, int64_t weight) {
  int64_t work = computeProduct(shape) * weight;
  if (work < kLeastParts * kElementsInPart)
    return;
  for (auto [index, extent, size] :
       llvm::zip_equal(point.indices, point.extents, shape))
    if (extent < size)
      return markShared(
          index, llvm::divideCeil(kElementsInPart, work / (size / extent)));
}

} // namespace flagtree::cpu
