// Making and inspecting layouts, and operations that are not registered.

#include "Dialect/TTGIR.h"

using namespace mlir;

namespace flagtree::ttg {

static constexpr int64_t kWarpSize = 32;

Operation *create(ImplicitLocOpBuilder &b, StringRef name, TypeRange results,
                  ValueRange operands, ArrayRef<NamedAttribute> attributes) {
  return b.insert(Operation::create(
      OperationState(b.getLoc(), name, operands, results, attributes)));
}

LayoutAttr LayoutAttr::get(MLIRContext *context, StringRef kind,
                           ArrayRef<NamedAttribute> fields) {
  SmallVector<Attribute> keys, values;
  for (NamedAttribute field : fields) {
    keys.push_back(field.getName());
    values.push_back(field.getValue());
  }
  return get(context, kind, ArrayAttr::get(context, keys),
             ArrayAttr::get(context, values));
}

Attribute LayoutAttr::lookup(StringRef key) const {
  for (auto [name, value] : llvm::zip_equal(getKeys(), getValues()))
    if (cast<StringAttr>(name) == key)
      return value;
  return {};
}

LayoutAttr getLayout(Type type) {
  if (auto view = dyn_cast<MemDescType>(type))
    type = view.getTile();
  else if (auto descriptor = dyn_cast<DescriptorType>(type))
    type = descriptor.getBlock();
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? dyn_cast_if_present<LayoutAttr>(tile.getEncoding()) : nullptr;
}

Type withLayout(Type type, Attribute layout) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.cloneWithEncoding(layout) : type;
}

/// Dimensions from the fastest, `first`, to the slowest.
static SmallVector<int64_t> getOrder(int64_t rank, int64_t first) {
  SmallVector<int64_t> order{first};
  for (int64_t dim = rank - 1; dim >= 0; --dim)
    if (dim != first)
      order.push_back(dim);
  return order;
}

LayoutAttr getBlockedLayout(MLIRContext *context, ArrayRef<int64_t> shape,
                            int64_t dim, int64_t vector, int64_t warps) {
  SmallVector<int64_t> order = getOrder(shape.size(), dim), left(shape);
  auto spread = [&](int64_t count) {
    SmallVector<int64_t> counts(shape.size(), 1);
    for (int64_t each : order) {
      counts[each] = each == order.back() ? count : std::min(count, left[each]);
      count /= counts[each];
      left[each] = std::max<int64_t>(left[each] / counts[each], 1);
    }
    return counts;
  };
  SmallVector<int64_t> elements = spread(vector), lanes = spread(kWarpSize);
  Builder b(context);
  return LayoutAttr::get(context, "blocked",
                         {{"sizePerThread", b.getI64ArrayAttr(elements)},
                          {"threadsPerWarp", b.getI64ArrayAttr(lanes)},
                          {"warpsPerCTA", b.getI64ArrayAttr(spread(warps))},
                          {"order", b.getI64ArrayAttr(order)}});
}

MemDescType getSharedType(ArrayRef<int64_t> shape, Type element,
                          LayoutAttr layout) {
  MLIRContext *context = element.getContext();
  return MemDescType::get(context,
                          RankedTensorType::get(shape, element, layout),
                          LayoutAttr::get(context, "shared_memory", {}),
                          /*isMutable=*/true, {});
}

LayoutAttr getSwizzledLayout(Type element, int64_t swizzleBytes,
                             bool isTransposed) {
  Builder b(element.getContext());
  return LayoutAttr::get(
      b.getContext(), "nvmma_shared",
      {{"swizzlingByteWidth", b.getI64IntegerAttr(swizzleBytes)},
       {"transposed", b.getBoolAttr(isTransposed)},
       {"elementBitWidth",
        b.getI64IntegerAttr(element.getIntOrFloatBitWidth())}});
}

int64_t getSwizzleBytes(LayoutAttr layout) {
  bool isSwizzled = layout && layout.getKind() == "nvmma_shared" &&
                    !layout.lookup("fp4Padded");
  return isSwizzled
             ? cast<IntegerAttr>(layout.lookup("swizzlingByteWidth")).getInt()
             : 0;
}

bool isTransposed(LayoutAttr layout) {
  return layout.lookup("transposed") ==
         BoolAttr::get(layout.getContext(), true);
}

LayoutAttr getPlainLayout(MLIRContext *context, int64_t rank) {
  Builder b(context);
  Attribute one = b.getI64IntegerAttr(1);
  return LayoutAttr::get(
      context, "swizzled_shared",
      {{"vec", one},
       {"perPhase", one},
       {"maxPhase", one},
       {"order", b.getI64ArrayAttr(getOrder(rank, rank - 1))}});
}

} // namespace flagtree::ttg
