// The access analysis on integers and pointers.

#include "flagtree/Analysis/Access.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace flagtree;

std::optional<SmallVector<int64_t>>
flagtree::getDimensionSources(Operation *op) {
  if (auto transpose = dyn_cast<tt::TransOp>(op))
    return SmallVector<int64_t>(transpose.getOrder());
  if (!isa<tt::BroadcastOp, tt::ExpandDimsOp, tt::ReshapeOp>(op))
    return std::nullopt;
  ArrayRef<int64_t> from = getShape(op->getOperand(0));
  ArrayRef<int64_t> to = getShape(op->getResult(0));
  SmallVector<int64_t> sources(to.size(), -1);
  size_t next = 0;
  for (auto [dim, size] : llvm::enumerate(from)) {
    if (size == 1)
      continue;
    if (isa<tt::BroadcastOp>(op))
      next = dim;
    while (to[next] == 1)
      ++next;
    if (to[next] != size)
      return std::nullopt;
    sources[next++] = dim;
  }
  return sources;
}

std::pair<Expr, Expr> flagtree::getExtremes(const AffineTile &tile,
                                            ArrayRef<int64_t> shape) {
  Expr least = tile.start, greatest = tile.start;
  for (auto [stride, size] : llvm::zip_equal(tile.strides, shape)) {
    Expr span = stride * (size - 1);
    least = least + span.min(0);
    greatest = greatest + span.max(0);
  }
  return {least, greatest};
}

/// Applies a linear function to a tile.
static AffineTile transform(AffineTile tile, function_ref<Expr(Expr)> linear) {
  tile.start = linear(tile.start);
  for (Expr &stride : tile.strides)
    stride = linear(stride);
  return tile;
}

static AffineTile add(AffineTile lhs, const AffineTile &rhs) {
  lhs.start = lhs.start + rhs.start;
  for (auto [stride, other] : llvm::zip_equal(lhs.strides, rhs.strides))
    stride = stride + other;
  lhs.guard = lhs.guard & rhs.guard;
  return lhs;
}

static AffineTile rearrange(const AffineTile &tile, ArrayRef<int64_t> sources) {
  AffineTile result{tile.start, {}, tile.guard};
  for (int64_t source : sources)
    result.strides.push_back(source < 0 ? tile.start.like(0)
                                        : tile.strides[source]);
  return result;
}

static bool isConstantTile(const AffineTile &tile) {
  return llvm::all_of(tile.strides, std::mem_fn(&Expr::isZero));
}

AffineTile AccessAnalysis::getConstantTile(Value scalar, size_t rank) {
  Expr start(builder, scalar);
  return {start, SmallVector<Expr>(rank, start.like(0)),
          boolean(builder, true)};
}

Value AccessAnalysis::getUniform(Value tile) {
  return isTile(tile) ? memoize(uniforms, tile, &AccessAnalysis::deriveUniform)
                      : tile;
}

Value AccessAnalysis::deriveUniform(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (isa<tt::SplatOp, tt::BroadcastOp, tt::ExpandDimsOp, tt::ReshapeOp,
          tt::TransOp>(op))
    return getUniform(op->getOperand(0));
  if (SplatElementsAttr splat; matchPattern(tile, m_Constant(&splat)))
    return arith::ConstantOp::create(builder, splat.getSplatValue<TypedAttr>());
  if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() != 1 ||
      !isMemoryEffectFree(op))
    return {};
  IRMapping scalars;
  for (Value operand : op->getOperands()) {
    Value scalar = getUniform(operand);
    if (!scalar)
      return {};
    scalars.map(operand, scalar);
  }
  Value result = builder.clone(*op, scalars)->getResult(0);
  result.setType(getElementTypeOrSelf(tile));
  // Hints such as `tt.contiguity` have an entry for each dimension of the tile.
  result.getDefiningOp()->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  return result;
}

std::optional<AffineTile> AccessAnalysis::getAffine(Value integers) {
  if (!getElementTypeOrSelf(integers).isSignlessInteger())
    return std::nullopt;
  if (Value scalar = getUniform(integers))
    return getConstantTile(scalar, getShape(integers).size());
  return memoize(affineTiles, integers, &AccessAnalysis::deriveAffine);
}

std::optional<AffineTile> AccessAnalysis::getExact(Value integers,
                                                   bool isSigned) {
  std::optional<AffineTile> narrow = getAffine(integers);
  unsigned bits = narrow ? getElementBits(integers.getType()) : 0;
  if (!narrow || bits > 64)
    return std::nullopt;
  Type i64 = builder.getI64Type();
  AffineTile tile = transform(*narrow, [&](Expr part) { return part.to(i64); });
  if (!isSigned)
    tile.start = narrow->start.unsignedTo(i64);

  auto require = [&](Expr least, Expr greatest, int64_t min, int64_t max) {
    tile.guard = tile.guard & (least >= min) & (greatest <= max);
  };
  if (bits > 32) {
    // These limits keep the arithmetic of guards and bounds from wrapping.
    constexpr int64_t kStart = int64_t(1) << 60, kStride = int64_t(1) << 38;
    require(tile.start, tile.start, isSigned ? -kStart : 0, kStart);
    for (Expr stride : tile.strides)
      require(stride, stride, -kStride, kStride);
  }
  if (!isConstantTile(tile) && (bits < 64 || !isSigned)) {
    auto [least, greatest] = getExtremes(tile, getShape(integers));
    if (isSigned)
      require(least, greatest, llvm::minIntN(bits), llvm::maxIntN(bits));
    else
      require(least, greatest, 0, llvm::maxUIntN(std::min(bits, 63u)));
  }
  return tile;
}

std::optional<AffineTile> AccessAnalysis::deriveAffine(Value integers) {
  Operation *op = integers.getDefiningOp();
  Type element = getElementTypeOrSelf(integers);
  auto convert = [&](std::optional<AffineTile> tile) {
    if (tile)
      tile = transform(*tile, [&](Expr part) { return part.to(element); });
    return tile;
  };
  if (auto range = dyn_cast<tt::MakeRangeOp>(op)) {
    AffineTile tile =
        getConstantTile(Expr::constant(builder, element, range.getStart()), 1);
    tile.strides[0] = tile.start.like(getShape(integers)[0] > 1);
    return tile;
  }
  if (auto sources = getDimensionSources(op)) {
    std::optional<AffineTile> tile = getAffine(op->getOperand(0));
    return tile ? std::optional(rearrange(*tile, *sources)) : std::nullopt;
  }
  if (isa<arith::TruncIOp>(op))
    return convert(getAffine(op->getOperand(0)));
  if (isa<arith::ExtSIOp, arith::ExtUIOp>(op) && getElementBits(element) <= 64)
    return convert(getExact(op->getOperand(0), isa<arith::ExtSIOp>(op)));
  if (auto choice = dyn_cast<arith::SelectOp>(op)) {
    // Described while the whole tile takes its first choice, as in
    // `tl.where(offsets < n, offsets, 0)` away from the edge.
    std::optional<AffineTile> tile = getAffine(choice.getTrueValue());
    std::optional<Box> box = getBox(choice.getCondition());
    if (!tile || !box)
      return std::nullopt;
    tile->guard = tile->guard & box->covers(getShape(choice.getCondition()));
    return tile;
  }
  if (isa<arith::ArithDialect>(op->getDialect()) && op->getNumOperands() == 2)
    return deriveBinary(op);
  return std::nullopt;
}

std::optional<AffineTile> AccessAnalysis::deriveBinary(Operation *op) {
  std::optional<AffineTile> lhs = getAffine(op->getOperand(0));
  std::optional<AffineTile> rhs = getAffine(op->getOperand(1));
  if (!lhs || !rhs)
    return std::nullopt;
  if (isa<arith::AddIOp>(op))
    return add(*lhs, *rhs);
  if (isa<arith::SubIOp>(op))
    return add(*lhs, transform(*rhs, [](Expr part) { return -part; }));

  Value varying = op->getOperand(0);
  if (op->hasTrait<OpTrait::IsCommutative>() && isConstantTile(*lhs)) {
    std::swap(lhs, rhs);
    varying = op->getOperand(1);
  }
  if (!isConstantTile(*rhs))
    return std::nullopt;
  Expr scalar = rhs->start;
  lhs->guard = lhs->guard & rhs->guard;
  if (isa<arith::MulIOp>(op))
    return transform(*lhs, [&](Expr part) { return part * scalar; });
  if (isa<arith::ShLIOp>(op)) {
    std::optional<int64_t> count = scalar.getConstant();
    if (!count || uint64_t(*count) >= getElementBits(scalar.getType()))
      return std::nullopt;
    return transform(*lhs, [&](Expr part) { return part << scalar; });
  }

  // The rest are linear only in pieces: guard that the tile is within one.
  bool isRemainder = isa<arith::RemSIOp, arith::RemUIOp>(op);
  bool isQuotient = isa<arith::DivSIOp, arith::DivUIOp>(op);
  if (!isRemainder && !isQuotient && !isa<arith::MinSIOp, arith::MaxSIOp>(op))
    return std::nullopt;
  std::optional<AffineTile> exact = getExact(varying, /*isSigned=*/true);
  if (!exact)
    return std::nullopt;
  auto [least, greatest] = getExtremes(*exact, getShape(varying));
  Expr limit = scalar.to(builder.getI64Type());
  lhs->guard = lhs->guard & exact->guard;
  if (!isRemainder && !isQuotient) {
    lhs->guard = lhs->guard &
                 (isa<arith::MinSIOp>(op) ? greatest <= limit : least >= limit);
    return lhs;
  }
  Expr divisor = limit.max(1);
  Expr quotient = least / divisor;
  lhs->guard = lhs->guard & (limit > 0) & (least >= 0) &
               (greatest - quotient * divisor < divisor);
  quotient = quotient.to(scalar.getType());
  if (isQuotient)
    return AffineTile{quotient, rhs->strides, lhs->guard};
  lhs->start = lhs->start - quotient * scalar;
  return lhs;
}

std::optional<StridedPointers> AccessAnalysis::getPointers(Value pointers) {
  if (Value scalar = getUniform(pointers))
    return StridedPointers{
        scalar,
        getConstantTile(Expr::constant(builder, builder.getI64Type(), 0),
                        getShape(pointers).size())};
  return memoize(pointerTiles, pointers, &AccessAnalysis::derivePointers);
}

std::optional<StridedPointers> AccessAnalysis::derivePointers(Value pointers) {
  Operation *op = pointers.getDefiningOp();
  std::optional<SmallVector<int64_t>> sources = getDimensionSources(op);
  if (!sources && !isa<tt::AddPtrOp, tt::BitcastOp>(op))
    return std::nullopt;
  Value source = op->getOperand(0);
  if (!isa<tt::PointerType>(getElementTypeOrSelf(source)))
    return std::nullopt;
  std::optional<StridedPointers> tile = getPointers(source);
  if (!tile)
    return std::nullopt;
  if (sources)
    return StridedPointers{tile->base, rearrange(tile->offsets, *sources)};
  if (isa<tt::BitcastOp>(op)) {
    if (tt::getPointeeBytes(source.getType()) !=
        tt::getPointeeBytes(pointers.getType()))
      return std::nullopt;
    return tile;
  }
  // Addresses wrap at 64 bits as offsets of that width do.
  Value offset = op->getOperand(1);
  std::optional<AffineTile> step = getElementBits(offset.getType()) == 64
                                       ? getAffine(offset)
                                       : getExact(offset, /*isSigned=*/true);
  if (!step)
    return std::nullopt;
  return StridedPointers{tile->base, add(tile->offsets, *step)};
}
