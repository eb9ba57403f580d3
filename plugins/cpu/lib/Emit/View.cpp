#include "Emit/View.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::cpu {

static Type getPointerType(Builder &b) {
  return LLVM::LLVMPointerType::get(b.getContext());
}

Value toPointer(Builder &b, Value address) {
  if (!address.getType().isInteger())
    return address;
  return LLVM::IntToPtrOp::create(b, getPointerType(b), address);
}

Value loadFrom(Builder &b, Value address, Type type) {
  Type stored = getStoredType(type);
  // Kernels may cast pointers, so not even the element's alignment is certain.
  return fromStored(
      b,
      LLVM::LoadOp::create(b, stored, toPointer(b, address), /*alignment=*/1),
      getElementTypeOrSelf(type));
}

/// Takes the high halves of 32-bit lanes, as rounding to bf16 does, with one
/// shuffle. LLVM would shift and narrow each register by itself.
static Value shuffleHighHalves(Builder &b, Value value) {
  auto narrow = value.getDefiningOp<arith::TruncIOp>();
  auto shift =
      narrow ? narrow.getIn().getDefiningOp<arith::ShRUIOp>() : nullptr;
  int64_t lanes = getLanes(value);
  APInt distance;
  if (!shift || lanes == 1 || getElementBits(shift.getType()) != 32 ||
      getElementBits(value.getType()) != 16 ||
      !matchPattern(shift.getRhs(), m_ConstantInt(&distance)) || distance != 16)
    return value;
  Value halves = vector::BitCastOp::create(
      b, VectorType::get(2 * lanes, b.getI16Type()), shift.getLhs());
  return pickLanes(b, halves,
                   llvm::map_to_vector(llvm::seq(lanes), [](int64_t lane) {
                     return 2 * lane + 1;
                   }));
}

void storeTo(Builder &b, Value address, Value value) {
  LLVM::StoreOp::create(b, toStored(b, shuffleHighHalves(b, value)),
                        toPointer(b, address),
                        /*alignment=*/1);
}

View View::allocate(Builder &b, Type type, int64_t copies) {
  auto tile = cast<RankedTensorType>(type);
  Value bytes =
      Expr::constant(b, b.getI64Type(),
                     copies * tile.getNumElements() * getElementBytes(tile));
  return {tile,
          LLVM::AllocaOp::create(b, getPointerType(b), b.getI8Type(), bytes),
          std::nullopt};
}

static Values getDenseStrides(Builder &b, RankedTensorType type) {
  Values strides;
  for (int64_t stride : computeStrides(type.getShape()))
    strides.push_back(Expr::constant(b, b.getI64Type(), stride));
  return strides;
}

/// Gives a vector of pointers if any index is a vector.
static Value getAddress(Builder &b, Type tile, Value data, ValueRange strides,
                        ValueRange indices) {
  Value offset = findOffset(b, indices, strides);
  return LLVM::GEPOp::create(b, getLanesType(data.getType(), getLanes(offset)),
                             getStoredType(getElementTypeOrSelf(tile)), data,
                             ValueRange(offset));
}

static Value getAddress(Builder &b, const View &view, ValueRange indices) {
  Values dense = getDenseStrides(b, view.type);
  if (!view.head)
    return getAddress(b, view.type, view.data, dense, indices);
  Value column = indices[getLaneDim(view.type.getShape())];
  Expr isInHead = Expr(b, column) < view.head->length;
  // In a loop down a column, the choice is made once, before it.
  if (column.getParentBlock() != b.getBlock() && indices.size() > 1) {
    for (auto [stride, own] : llvm::zip_equal(dense, view.head->strides))
      stride = isInHead.select(own, stride);
    return getAddress(b, view.type, isInHead.select(view.head->data, view.data),
                      dense, indices);
  }
  Value inBuffer = getAddress(b, view.type, view.data, dense, indices);
  return isInHead.select(
      getAddress(b, view.type, view.head->data, view.head->strides, indices),
      inBuffer);
}

void prefetch(Builder &b, Value pointer, Value distance, int64_t bytes,
              bool isWrite) {
  constexpr int64_t kCacheLine = 64;
  for (int64_t line = 0; line < bytes; line += kCacheLine) {
    Value ahead =
        LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                            ValueRange(Value(Expr(b, distance) + line)));
    LLVM::Prefetch::create(b, ahead, isWrite, /*hint=*/3, /*cache=*/1);
  }
}

/// The address of `point`. In long rows of the kernel's own memory, this also
/// prefetches a page ahead, where the processor's own prefetcher stops. In a
/// matrix that is a later row. Otherwise it is usually the next program's data,
/// which then arrives while this one computes.
static Value access(Builder &b, const View &view, const Point &point,
                    bool isWrite) {
  constexpr int32_t kPage = 4096, kLongRow = 1024;
  Values indices = point.indices;
  if (view.end)
    indices[0] = (Expr(b, view.end) - point.lanes).min(indices[0]);
  Value address = getAddress(b, view, indices);
  int64_t bytes = getElementBytes(view.type);
  if (!view.head || !view.head->isSequential || point.lanes == 1)
    return address;
  ArrayRef<int64_t> shape = view.type.getShape();
  int64_t rowBytes = shape[getLaneDim(shape)] * bytes,
          rowsInPage = kPage / rowBytes;
  Value distance = view.head->toNextTile;
  if (rowBytes >= kLongRow && distance && rowsInPage && rowsInPage < shape[0])
    distance = Expr(b, view.head->strides[0]) * (rowsInPage * bytes);
  else if (rowBytes >= kLongRow)
    distance = i64(b, kPage);
  if (distance)
    prefetch(b, address, distance, point.lanes * bytes, isWrite);
  return address;
}

Value View::gather(Builder &b, ValueRange indices) const {
  Value addresses = getAddress(b, *this, indices);
  int64_t lanes = getLanes(addresses);
  if (lanes == 1)
    return loadFrom(b, addresses, type.getElementType());
  Value all = Expr::constant(b, getLanesType(b.getI1Type(), lanes), true);
  Value stored = LLVM::masked_gather::create(
      b, getLanesType(getStoredType(getElementTypeOrSelf(type)), lanes),
      addresses, all, ValueRange(), /*alignment=*/1);
  return fromStored(b, stored, type.getElementType());
}

/// The part of `point` that is contiguous in memory.
static Extents findRun(const View &view, const Point &point) {
  ArrayRef<int64_t> shape = view.type.getShape();
  Extents run(shape.size(), 1);
  for (int64_t dim = getLaneDim(shape), lanes = 1; dim >= 0; --dim) {
    if (shape[dim] > 1 && view.head &&
        getConstantIntValue(view.head->strides[dim]) != lanes)
      break;
    lanes *= run[dim] = point.extents[dim];
    if (run[dim] < shape[dim])
      break;
  }
  return run;
}

Value View::read(Builder &b, const Point &point) const {
  Point piece(point.indices, findRun(*this, point));
  Type pieceType = getLanesType(type.getElementType(), piece.lanes);
  Extents strides = computeStrides(point.extents);
  Values pieces;
  for (int64_t lane = 0; lane < point.lanes; lane += piece.lanes) {
    for (auto [dim, offset] : llvm::enumerate(delinearize(lane, strides)))
      piece.indices[dim] = Expr(b, point.indices[dim]) + offset;
    Value address = lane == 0 ? access(b, *this, piece, /*isWrite=*/false)
                              : getAddress(b, *this, piece.indices);
    pieces.push_back(loadFrom(b, address, pieceType));
  }
  return concatenate(b, pieces);
}

void View::write(Builder &b, const Point &point, Value value) const {
  storeTo(b, access(b, *this, point, /*isWrite=*/true),
          spread(b, value, point.lanes));
}

Value createRecord(Builder &b, ValueRange words) {
  View record =
      View::allocate(b, RankedTensorType::get(words.size(), b.getI64Type()));
  for (auto [index, word] : llvm::enumerate(words))
    record.write(b, {{Expr(b, word).like(index)}, -1, 1}, word);
  return record.data;
}

} // namespace flagtree::cpu
