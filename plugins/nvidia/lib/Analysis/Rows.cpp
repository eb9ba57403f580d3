#include "Analysis/Rows.h"
#include "Analysis/Alignment.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

std::optional<Row> describeRow(Builder &b, Operation *access) {
  Value tile = access->getOperand(0), mask = getMask(access);
  ArrayRef<int64_t> shape = getShape(tile);
  auto load = dyn_cast<tt::LoadOp>(access);
  if (!(load ? !load.getIsVolatile() : isa<tt::StoreOp>(access)) ||
      tt::getPointeeBytes(tile.getType()) != kRowElementBytes ||
      shape.back() != ShapedType::getNumElements(shape))
    return std::nullopt;
  AccessAnalysis analysis(b);
  std::optional<StridedPointers> pointers = analysis.getPointers(tile);
  std::optional<Box> box =
      mask ? analysis.getBox(mask) : analysis.getWholeBox(shape);
  Value other = load ? load.getOther() : Value(),
        uniform = other ? analysis.getUniform(other) : Value();
  if (!pointers || !box || (other && !uniform) ||
      pointers->offsets.strides.back().getConstant() != 1 ||
      !box->lower.back().isZero())
    return std::nullopt;
  Expr length = box->upper.back();
  for (size_t dim = 0; dim + 1 < shape.size(); ++dim)
    length = (box->lower[dim] < box->upper[dim]).select(length, i64(b, 0));
  Expr base(b, tt::PtrToIntOp::create(b, b.getI64Type(), pointers->base));
  return Row{base + pointers->offsets.start * kRowElementBytes,
             length.to(b.getI32Type()) * kRowElementBytes, uniform,
             pointers->offsets.guard & box->guard};
}

} // namespace flagtree::nvidia
