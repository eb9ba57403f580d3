#include "Passes/AccessWidth.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace flagtree;

/// The widest access, in bytes. No greater divisor matters.
static constexpr int64_t kWidest = 16;
/// Beyond this many operations, nothing is known of a value.
static constexpr int kSearchDepth = 16;
static constexpr StringLiteral kDivisibility = "tt.divisibility";

static int64_t getDivisor(int64_t number) {
  return number % kWidest == 0 ? kWidest : number & -number;
}

/// A power of two known to divide an integer, or a pointer's address.
static int64_t getDivisor(Value scalar, int depth = kSearchDepth) {
  if (APInt constant; matchPattern(scalar, m_ConstantInt(&constant)))
    return getDivisor(constant.getSExtValue());
  if (depth == 0)
    return 1;
  auto of = [&](Value operand) { return getDivisor(operand, depth - 1); };
  if (auto loop = scf::getForInductionVarOwner(scalar))
    return std::min(of(loop.getLowerBound()), of(loop.getStep()));
  if (auto argument = dyn_cast<BlockArgument>(scalar)) {
    auto function = dyn_cast<tt::FuncOp>(argument.getOwner()->getParentOp());
    if (!function || !argument.getOwner()->isEntryBlock())
      return 1;
    auto known = function.getArgAttrOfType<IntegerAttr>(argument.getArgNumber(),
                                                        kDivisibility);
    return known ? getDivisor(known.getInt()) : 1;
  }

  Operation *op = scalar.getDefiningOp();
  auto operand = [&](unsigned i) { return of(op->getOperand(i)); };
  if (auto hint = op->getAttrOfType<DenseIntElementsAttr>(kDivisibility);
      hint && !hint.empty())
    return getDivisor((*hint.begin()).getSExtValue());
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, tt::BitcastOp>(op))
    return operand(0);
  if (isa<arith::MulIOp>(op))
    return getDivisor(operand(0) * operand(1));
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp,
          arith::RemSIOp>(op))
    return std::min(operand(0), operand(1));
  if (isa<tt::AddPtrOp>(op))
    return std::min(operand(0),
                    operand(1) * tt::getPointeeBytes(scalar.getType()));
  return 1;
}

/// A divisor of the first element of every run along `dim`.
static int64_t getRunDivisor(const AffineTile &tile, size_t dim) {
  int64_t divisor = getDivisor(tile.start);
  for (auto [other, stride] : llvm::enumerate(tile.strides))
    if (other != dim)
      divisor = std::min(divisor, getDivisor(stride));
  return divisor;
}

/// The length of the runs along `dim` on which `mask` is known to be constant.
static int64_t getConstancy(AccessAnalysis &analysis, Value mask, size_t dim,
                            int depth = kSearchDepth) {
  Operation *op = mask.getDefiningOp();
  if (!op || depth == 0)
    return 1;
  if (analysis.getUniform(mask))
    return kWidest;
  if (auto sources = getDimensionSources(op)) {
    int64_t source = (*sources)[dim];
    return source < 0
               ? kWidest
               : getConstancy(analysis, op->getOperand(0), source, depth - 1);
  }
  if (isa<arith::AndIOp, arith::OrIOp>(op))
    return std::min(getConstancy(analysis, op->getOperand(0), dim, depth - 1),
                    getConstancy(analysis, op->getOperand(1), dim, depth - 1));
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  if (!comparison)
    return 1;
  std::optional<AffineTile> lhs = analysis.getAffine(comparison.getLhs());
  std::optional<AffineTile> rhs = analysis.getAffine(comparison.getRhs());
  if (!lhs || !rhs)
    return 1;
  if (lhs->strides[dim].isZero() && rhs->strides[dim].isZero())
    return kWidest;
  return std::min(getRunDivisor(*lhs, dim), getRunDivisor(*rhs, dim));
}

bool nvidia::isNarrowedByMask(AccessAnalysis &analysis, Value pointers,
                              Value mask, int64_t threads) {
  std::optional<StridedPointers> strided = analysis.getPointers(pointers);
  if (!strided)
    return false;
  ArrayRef<int64_t> shape = getShape(pointers);
  for (auto [dim, stride] : llvm::enumerate(strided->offsets.strides)) {
    if (stride.getConstant() != 1)
      continue;
    int64_t width = std::min(
        {getDivisor(strided->base) / tt::getPointeeBytes(pointers.getType()),
         getRunDivisor(strided->offsets, dim), shape[dim],
         ShapedType::getNumElements(shape) / threads});
    return getConstancy(analysis, mask, dim) < width;
  }
  return false;
}
