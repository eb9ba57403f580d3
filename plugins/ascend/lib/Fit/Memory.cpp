#include "Fit/Memory.h"
#include "Passes/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree::ascend {

/// Copies are fastest from the start of a cache line.
static constexpr int64_t kLineBytes = 512;
static constexpr int64_t kVectorBytes = 256;

Memory::Memory(Builder &b, Value spill, Expr block, Expr subBlock,
               int subBlocks, Value opaqueZero)
    : b(b), spill(spill), opaqueZero(opaqueZero),
      areaBytes(arith::ConstantIntOp::create(b, kLineBytes, 64)) {
  Expr first = block * subBlocks * areaBytes.getResult();
  sharedShift = toIndex(b, first);
  ownShift = subBlocks == 1
                 ? sharedShift
                 : toIndex(b, first + subBlock * areaBytes.getResult());
  lastView = ownShift.getDefiningOp();
}

Value Memory::getView(Value shift, Type element) {
  element = getStoredType(element);
  Value &view = views[{shift, element}];
  if (!view) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfter(lastView);
    view = memref::ViewOp::create(
        b, MemRefType::get(ShapedType::kDynamic, element), spill, shift,
        toIndex(b, areaBytes));
    lastView = view.getDefiningOp();
  }
  return view;
}

Window Memory::allocate(Sizes shape, Type element, int inner, int64_t copies) {
  int64_t bytes = getElementBytes(element), stride = 1;
  Window home{getView(ownShift, element),
              i64(b, spilledBytes / bytes),
              Values(shape.size()),
              getWhole(b, shape).offsets,
              {},
              Shape(shape),
              Expr::constant(b, element, 0)};
  auto place = [&](int dim) {
    home.strides[dim] = i64(b, stride);
    stride *= shape[dim];
  };
  if (inner >= 0)
    place(inner);
  for (int dim = shape.size(); dim-- > 0;)
    if (dim != inner)
      place(dim);
  for (int64_t size : shape)
    home.upper.push_back(i64(b, size));
  spilledBytes += llvm::alignTo(stride * bytes * copies, kLineBytes);
  return home;
}

Window Memory::borrow(Sizes shape, Type element, int inner) {
  auto found = llvm::find_if(borrowed, [&](const auto &entry) {
    return entry.first == std::tuple(Shape(shape), element, inner);
  });
  if (found == borrowed.end()) {
    borrowed.push_back({{Shape(shape), element, inner}, spilledBytes});
    return allocate(shape, element, inner);
  }
  llvm::SaveAndRestore again(spilledBytes, found->second);
  return allocate(shape, element, inner);
}

bool Memory::isSpilled(const Window &window) const {
  return window.root.getDefiningOp<memref::ViewOp>();
}

Window Memory::share(Window window) {
  window.root = getView(sharedShift, window.getElement());
  return window;
}

int64_t Memory::finish() {
  int64_t bytes = std::max(spilledBytes, kLineBytes);
  areaBytes.setValueAttr(b.getI64IntegerAttr(bytes));
  return bytes;
}

void Memory::barrier() {
  b.getContext()->getOrLoadDialect("gpu");
  b.create(b.getLoc(), b.getStringAttr("gpu.barrier"), {});
}

static OpFoldResult foldToIndex(Builder &b, Value integer) {
  return getAsOpFoldResult(toIndex(b, integer));
}

Value Memory::describe(const Window &window) {
  // LLVM 19 rejects a layout with a known offset or stride out of range.
  auto atLeast = [&](Value number, int64_t least) {
    if (getConstantIntValue(number).value_or(least) < least)
      number = Expr(b, number) + opaqueZero;
    return foldToIndex(b, number);
  };
  SmallVector<OpFoldResult> strides;
  for (Value stride : window.strides)
    strides.push_back(atLeast(stride, 1));
  return memref::ReinterpretCastOp::create(
      b, window.root, atLeast(window.offset, 0),
      getAsIndexOpFoldResult(b.getContext(), window.shape), strides);
}

Value Memory::getLivePart(Value whole, const Window &window) {
  if (window.isFull(b).getConstant().value_or(0))
    return whole;
  SmallVector<OpFoldResult> offsets, sizes,
      steps(window.shape.size(), b.getIndexAttr(1));
  for (auto [from, to, size] :
       llvm::zip_equal(window.lower, window.upper, window.shape)) {
    Expr count =
        isConstantIntValue(from, 0) ? Expr(b, to) : (Expr(b, to) - from).max(0);
    // The vendor's compiler cannot handle a shape that is known to be empty.
    offsets.push_back(foldToIndex(
        b, isConstantIntValue(from, size) ? Expr(b, from) + opaqueZero : from));
    sizes.push_back(foldToIndex(b, count.isZero() ? opaqueZero : count));
  }
  if (isTile(whole))
    return tensor::ExtractSliceOp::create(b, whole, offsets, sizes, steps);
  return memref::SubViewOp::create(b, whole, offsets, sizes, steps);
}

/// Whether the vector unit can put the dimensions of a tensor in `order`.
static bool canTranspose(Sizes shape, Sizes order, Type element) {
  constexpr int64_t kLeastSide = 16;
  return !element.isInteger(1) && shape.back() >= kLeastSide &&
         shape[order.back()] >= kLeastSide;
}

static Value createTranspose(Builder &b, Value tensor, Sizes order) {
  auto type = RankedTensorType::get(applyPermutation(getShape(tensor), order),
                                    getElementTypeOrSelf(tensor));
  return linalg::TransposeOp::create(b, tensor, createEmpty(b, type), order)
      ->getResult(0);
}

/// The order that makes a contiguous dimension the last. Empty if that is the
/// case already, or cannot be undone on the chip.
static Shape findContiguousOrder(const Window &window) {
  int unit = window.findUnitDim(), last = window.shape.size() - 1;
  if (unit < 0 || unit == last)
    return {};
  Shape order = llvm::to_vector(llvm::seq<int64_t>(last + 1));
  std::swap(order[unit], order[last]);
  return canTranspose(window.shape, order, window.getElement()) ? order
                                                                : Shape();
}

/// The vendor's compiler gives each element of such a copy a whole block, and
/// spreads that layout to every tensor that meets it, which can take hours. A
/// detour through the spill area confines it to the copy.
static bool hasStridedRows(const Window &window) {
  return window.shape.size() > 1 &&
         !isConstantIntValue(window.strides.back(), 1);
}

Value Memory::load(const Window &given) {
  Window window = given.reshape(b, squeeze(given.shape));
  if (Shape order = findContiguousOrder(window); !order.empty())
    return createTranspose(b, load(window.permute(order)), order);
  if (!hasStridedRows(window))
    return copyIn(window);
  Window home = allocate(window.shape, window.getElement());
  copyOut(home, copyIn(window));
  return copyIn(home);
}

Value Memory::copyIn(const Window &window) {
  Type stored = getStoredType(window.getElement());
  Value buffer =
      memref::AllocOp::create(b, MemRefType::get(window.shape, stored));
  Expr isPartial = !window.isFull(b);
  auto pad = [&] {
    linalg::FillOp::create(b, toStored(b, window.padding), buffer);
  };
  // Filling one vector costs less than asking whether to.
  if (!isPartial.getConstant() &&
      countElements(window.shape) * window.getBytes() > kVectorBytes) {
    auto branch = scf::IfOp::create(b, isPartial, /*withElseRegion=*/false);
    branch->setAttr("hivm.unlikely_condition", b.getUnitAttr());
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    pad();
  } else if (!isPartial.isZero()) {
    pad();
  }
  Value source = getLivePart(describe(window), window);
  memref::CopyOp::create(b, source, getLivePart(buffer, window));
  return fromStored(
      b, ToTensorOp::create(b, getTensorType(window.shape, stored), buffer),
      window.getElement());
}

void Memory::store(const Window &given, Value tensor) {
  Window window = given.reshape(b, squeeze(given.shape));
  if (Shape order = findContiguousOrder(window); !order.empty())
    return store(window.permute(order), createTranspose(b, tensor, order));
  if (!hasStridedRows(window))
    return copyOut(window, tensor);
  Window home = allocate(window.shape, window.getElement());
  copyOut(home, tensor);
  copyOut(window, copyIn(home));
}

void Memory::copyOut(const Window &window, Value tensor) {
  Value source = getLivePart(toStored(b, tensor), window);
  MaterializeOp::create(b, source, getLivePart(describe(window), window));
}

void Memory::storeAtomically(const Window &window, Value tensor, StringRef kind,
                             OperationName update) {
  Value target = getLivePart(describe(window), window);
  Value whole = ToMemrefOp::create(
      b, MemRefType::get(window.shape, window.getElement()), tensor);
  auto generic = linalg::GenericOp::create(
      b, ValueRange{target, getLivePart(whole, window)}, target,
      SmallVector<AffineMap>(3, b.getMultiDimIdentityMap(1)),
      utils::IteratorType::parallel,
      [&](OpBuilder &nested, Location location, ValueRange elements) {
        Operation *step =
            nested.create(location, update.getIdentifier(),
                          elements.take_front(2), window.getElement());
        linalg::YieldOp::create(nested, location, step->getResults());
      });
  generic->setAttr(kAtomicAttr, b.getStringAttr(kind));
}

Value Memory::loadScalar(const Window &window, ValueRange indices,
                         bool uncached) {
  Value place = describe(window.getRun(b, indices, -1, i64(b, 1), 1));
  auto element = memref::LoadOp::create(b, place, toIndex(b, i64(b, 0)));
  if (uncached)
    element->setAttr(kUncachedAttr, b.getI32IntegerAttr(0));
  return fromStored(b, element, window.getElement());
}

Value Memory::transpose(Value tensor, Sizes sizes, Sizes order) {
  Shape squeezed;
  for (int64_t dim : order)
    if (sizes[dim] != 1)
      squeezed.push_back(llvm::count_if(
          sizes.take_front(dim), [](int64_t size) { return size != 1; }));
  if (llvm::is_sorted(squeezed))
    return tensor;
  if (canTranspose(getShape(tensor), squeezed, getElementTypeOrSelf(tensor)))
    return createTranspose(b, tensor, squeezed);
  Window home = allocate(sizes, getElementTypeOrSelf(tensor));
  store(home, tensor);
  return load(home.permute(order));
}

} // namespace flagtree::ascend
