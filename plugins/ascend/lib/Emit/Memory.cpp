#include "Emit/Memory.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::ascend {

static constexpr int64_t kVectorBytes = 256;

Memory::Memory(Builder &b, int64_t limit, Value spill, Expr block,
               Expr subBlock, int subBlocks, Value opaqueZero)
    : Scratchpad(b, "Ascend", "the unified buffer", limit), spill(spill),
      opaqueZero(opaqueZero),
      areaBytes(arith::ConstantIntOp::create(b, getSpilledBytes(), 64)) {
  Expr first = block * subBlocks * areaBytes.getResult();
  sharedShift = toIndex(b, first);
  ownShift = subBlocks == 1
                 ? sharedShift
                 : toIndex(b, first + subBlock * areaBytes.getResult());
  lastView = ownShift.getDefiningOp();
}

static Expr getAddress(Builder &b, Value argument) {
  return Expr(b, memref::ExtractAlignedPointerAsIndexOp::create(b, argument))
      .to(b.getI64Type());
}

Value Memory::addArgument(BlockArgument source, Value memref) {
  return getAddress(b, arguments[source] = memref);
}

Root Memory::getView(Value shift, Type element) {
  element = getStoredType(element);
  Root &view = views[{shift, element}];
  if (!view.handle) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfter(lastView);
    // Unlike a view, an argument begins at its aligned pointer for certain.
    view.address = getAddress(b, spill) + Expr(b, shift).to(b.getI64Type());
    view.handle = memref::ViewOp::create(
        b, MemRefType::get(ShapedType::kDynamic, element), spill, shift,
        toIndex(b, areaBytes));
    lastView = view.handle.getDefiningOp();
  }
  return view;
}

bool Memory::isSpilled(const Window &window) const {
  return window.root.handle.getDefiningOp<memref::ViewOp>();
}

bool Memory::isShared(const Window &window) const {
  auto view = window.root.handle.getDefiningOp<memref::ViewOp>();
  return view && view.getByteShift() == sharedShift;
}

Window Memory::share(Window window) {
  window.root = getView(sharedShift, window.getElement());
  return window;
}

int64_t Memory::finish() {
  int64_t bytes = getSpilledBytes();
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
  // LLVM 19 rejects a layout with a known offset or stride out of range. The
  // vendor's compiler fails to reshape one that it knows to be the identity.
  auto atLeast = [&](Value number, int64_t least) {
    if (getConstantIntValue(number).value_or(least) < least)
      number = Expr(b, number) + opaqueZero;
    return foldToIndex(b, number);
  };
  SmallVector<OpFoldResult> strides;
  for (Value stride : window.strides)
    strides.push_back(atLeast(stride, 1));
  return memref::ReinterpretCastOp::create(
      b, window.root.handle, atLeast(window.offset, 1),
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
  return window.shape.back() > 1 &&
         getConstantIntValue(window.strides.back()) != 1;
}

bool Memory::canPick(Type element) const {
  return llvm::is_contained({16, 32}, getElementBits(element));
}

Value Memory::pick(Value tensor, Value indices) {
  auto type = getTensorType(getShape(indices), getElementTypeOrSelf(tensor));
  return PickOp::create(b, type, tensor, indices, createEmpty(b, type),
                        type.getRank() - 1);
}

bool Memory::isReversed(const Window &window) const {
  return isConstantIntValue(window.strides.back(), -1) &&
         canPick(window.getElement());
}

Value Memory::reverseRows(Value tensor) {
  Sizes shape = getShape(tensor);
  Expr positions(b, createPositions(b, getWhole(b, shape), shape.size() - 1));
  return pick(tensor, positions.like(shape.back() - 1) - positions);
}

Value Memory::load(const Window &given) {
  Window window = given.reshape(b, squeeze(given.shape));
  if (isReversed(window))
    return reverseRows(load(window.reverseRows(b)));
  if (Shape order = findContiguousOrder(window); !order.empty())
    return createTranspose(b, load(window.permute(order)), order);
  if (!hasStridedRows(window))
    return copyIn(window);
  Window buffer = allocate(window.shape, window.getElement());
  copyRun(buffer, window);
  return copyIn(buffer);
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
  if (isReversed(window))
    return store(window.reverseRows(b), reverseRows(tensor));
  if (Shape order = findContiguousOrder(window); !order.empty())
    return store(window.permute(order), createTranspose(b, tensor, order));
  if (!hasStridedRows(window))
    return copyOut(window, tensor);
  Window buffer = allocate(window.shape, window.getElement());
  copyOut(buffer, tensor);
  copyRun(window, buffer);
}

void Memory::copyRun(const Window &target, const Window &source) {
  copyOut(target.asStored(b), copyIn(source.asStored(b)));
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
  Shape squeezed = squeezeOrder(sizes, order);
  return canTranspose(getShape(tensor), squeezed, getElementTypeOrSelf(tensor))
             ? createTranspose(b, tensor, squeezed)
             : Scratchpad::transpose(tensor, sizes, order);
}

Values Memory::generate(Sizes sizes, TypeRange elements,
                        function_ref<Values(ValueRange)> compute) {
  Values results;
  if (countElements(sizes) == 1) {
    for (Value scalar : compute(getWhole(b, sizes).offsets))
      results.push_back(createSplat(b, scalar, sizes));
    return results;
  }
  for (Type element : elements)
    results.push_back(
        createEmpty(b, getTensorType(sizes, getStoredType(element))));
  auto fill = [&](const Values &indices, ValueRange tensors) {
    b.getBlock()->getParentOp()->setAttr("ExtractedLoadOrStore",
                                         b.getUnitAttr());
    Values filled;
    for (auto [scalar, tensor] : llvm::zip_equal(compute(indices), tensors))
      filled.push_back(tensor::InsertOp::create(
          b, toStored(b, scalar), tensor, squeezeIndices(b, sizes, indices)));
    return filled;
  };
  results = createLoopNest(b, sizes, results, fill);
  for (auto [result, element] : llvm::zip_equal(results, elements))
    result = fromStored(b, result, element);
  return results;
}

} // namespace flagtree::ascend
