#include "Emit/Point.h"
#include "Passes/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace flagtree::cpu {

Point::Point(Values indices, Extents extents)
    : indices(std::move(indices)), extents(std::move(extents)),
      lanes(computeProduct(this->extents)) {}

Point::Point(Values indices, int laneDim, int64_t lanes)
    : indices(std::move(indices)), extents(this->indices.size(), 1),
      lanes(laneDim < 0 ? 1 : lanes) {
  if (laneDim >= 0)
    extents[laneDim] = lanes;
}

Extents Point::getOffsets(int dim) const {
  int64_t stride = computeStrides(extents)[dim];
  return llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return lane / stride % extents[dim];
  });
}

int getLaneDim(ArrayRef<int64_t> shape) {
  for (int dim = shape.size() - 1; dim >= 0; --dim)
    if (shape[dim] > 1)
      return dim;
  return int(shape.size()) - 1;
}

Extents chooseBox(ArrayRef<int64_t> shape, int64_t lanes) {
  Extents extents(shape.size(), 1);
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    extents[dim] = chooseLanes(shape[dim], lanes);
    lanes = extents[dim] == shape[dim] ? lanes / shape[dim] : 1;
  }
  return extents;
}

Values splitPosition(Expr flat, ArrayRef<int64_t> shape,
                     ArrayRef<int64_t> box) {
  Values indices;
  for (auto [size, extent, stride] :
       llvm::zip_equal(shape, box, computeStrides(shape)))
    indices.push_back(extent == size ? flat.like(0)
                                     : (flat & ((size - 1) * stride)) >>
                                           llvm::Log2_64(stride));
  return indices;
}

Expr findOffset(Builder &b, ValueRange indices, ValueRange strides) {
  int64_t lanes = 1;
  for (Value index : indices)
    lanes = std::max(lanes, getLanes(index));
  Expr offset = Expr::constant(b, getLanesType(b.getI64Type(), lanes), 0);
  // LLVM does not put the fields of `splitPosition` together again. Those that
  // move by the same distance need one mask.
  llvm::MapVector<std::pair<Value, int64_t>, int64_t> masks;
  for (auto [index, stride] : llvm::zip_equal(indices, strides)) {
    auto shift = index.getDefiningOp<arith::ShRSIOp>();
    auto field =
        shift ? shift.getLhs().getDefiningOp<arith::AndIOp>() : nullptr;
    auto known = getConstantIntValues(
        getAsOpFoldResult(field ? Values{field.getRhs(), shift.getRhs(), stride}
                                : Values{index}));
    if (field && known && lanes == 1 && llvm::isPowerOf2_64((*known)[2])) {
      auto [bits, distance] = std::pair((*known)[0], (*known)[1]);
      int64_t &mask = masks[{field.getLhs(),
                             int64_t(llvm::Log2_64((*known)[2])) - distance}];
      if (bits > 0 && llvm::countr_zero(uint64_t(bits)) >= distance &&
          !(mask & bits)) {
        mask |= bits;
        continue;
      }
    }
    offset =
        offset + Expr(b, spread(b, index, lanes)) * spread(b, stride, lanes);
  }
  for (auto [key, mask] : masks) {
    Expr fields = Expr(b, key.first) & mask;
    offset = offset +
             (key.second < 0 ? fields >> -key.second : fields << key.second);
  }
  return offset;
}

Value pickLanes(Builder &b, Value vector, ArrayRef<int64_t> chosen) {
  if (getLanes(vector) == 1)
    return vector;
  if (chosen.size() == 1)
    return b.createOrFold<vector::ExtractOp>(vector, chosen[0]);
  return b.createOrFold<vector::ShuffleOp>(vector, vector, chosen);
}

Value concatenate(Builder &b, Values pieces) {
  if (pieces.size() > 1 && getLanes(pieces[0]) == 1)
    return vector::FromElementsOp::create(
        b, getLanesType(pieces[0].getType(), pieces.size()), pieces);
  for (; pieces.size() > 1; pieces.truncate(pieces.size() / 2)) {
    auto both = llvm::to_vector(llvm::seq(2 * getLanes(pieces[0])));
    for (size_t i = 0; i < pieces.size() / 2; ++i)
      pieces[i] =
          vector::ShuffleOp::create(b, pieces[2 * i], pieces[2 * i + 1], both);
  }
  return pieces[0];
}

} // namespace flagtree::cpu
