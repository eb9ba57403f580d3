// The access analysis: describes tiles of integers, pointers and booleans by a
// few scalars. Nothing is assumed. Each description carries a `guard`, the
// run-time condition under which it is exact; a proven one has a constant
// guard. What cannot be described gives no result.

#ifndef FLAGTREE_ANALYSIS_ACCESS_H
#define FLAGTREE_ANALYSIS_ACCESS_H

#include "flagtree/Support/Expr.h"

namespace flagtree {

/// Integers `start + sum(strides[d] * i[d])`, wrapping in their own type.
struct AffineTile {
  Expr start;
  llvm::SmallVector<Expr> strides;
  Expr guard;
};

/// Pointers `base + offsets`, with `i64` offsets counted in elements.
struct StridedPointers {
  mlir::Value base;
  AffineTile offsets;
};

/// A mask that holds exactly where `lower[d] <= i[d] < upper[d]`. The bounds
/// are `i64`, between zero and the size of the dimension.
struct Box {
  llvm::SmallVector<Expr> lower, upper;
  Expr guard;

  /// Whether the mask is certain to hold on the whole of `shape`.
  Expr covers(llvm::ArrayRef<int64_t> shape) const;
};

/// Emits the scalars of each description at the builder's insertion point,
/// which must stay in place while the analysis is in use. Some end up unused.
class AccessAnalysis {
public:
  explicit AccessAnalysis(mlir::ImplicitLocOpBuilder &builder)
      : builder(builder) {}

  std::optional<AffineTile> getAffine(mlir::Value integers);
  std::optional<StridedPointers> getPointers(mlir::Value pointers);
  std::optional<Box> getBox(mlir::Value mask);

  /// A condition under which `mask` holds everywhere. It is cheaper to compute
  /// than `Box::covers`.
  std::optional<Expr> getFull(mlir::Value mask);

  /// Describes `value`, not yet asked about, as if it were `other`.
  void substitute(mlir::Value value, const AffineTile &other) {
    affineTiles[value] = other;
  }

  /// The box of an access that has no mask.
  Box getWholeBox(llvm::ArrayRef<int64_t> shape);

  /// The scalar in every element of `tile`, or null if they may differ.
  mlir::Value getUniform(mlir::Value tile);

private:
  std::optional<AffineTile> deriveAffine(mlir::Value integers);
  std::optional<AffineTile> deriveBinary(mlir::Operation *op);
  std::optional<StridedPointers> derivePointers(mlir::Value pointers);
  std::optional<Box> deriveBox(mlir::Value mask);
  std::optional<Box> deriveComparison(mlir::Operation *op);
  std::optional<Expr> deriveFull(mlir::Value mask);
  /// The `i64` tile that is negative exactly where a comparison holds.
  std::optional<AffineTile> getExcess(mlir::Operation *comparison);
  mlir::Value deriveUniform(mlir::Value tile);

  /// The same integers as `i64` that do not wrap.
  std::optional<AffineTile> getExact(mlir::Value integers, bool isSigned);
  AffineTile getConstantTile(mlir::Value scalar, size_t rank);

  /// Caches `derive(value)`, and gives up on long chains: their guards would
  /// cost more than they save.
  template <typename Result>
  Result memoize(llvm::DenseMap<mlir::Value, Result> &cache, mlir::Value value,
                 Result (AccessAnalysis::*derive)(mlir::Value)) {
    constexpr unsigned kMaxDepth = 48;
    if (auto known = cache.find(value); known != cache.end())
      return known->second;
    if (depth == kMaxDepth || !value.getDefiningOp())
      return Result();
    ++depth;
    Result result = (this->*derive)(value);
    --depth;
    cache.try_emplace(value, result);
    return result;
  }

  mlir::ImplicitLocOpBuilder &builder;
  llvm::DenseMap<mlir::Value, std::optional<AffineTile>> affineTiles;
  llvm::DenseMap<mlir::Value, std::optional<StridedPointers>> pointerTiles;
  llvm::DenseMap<mlir::Value, std::optional<Box>> boxes;
  llvm::DenseMap<mlir::Value, std::optional<Expr>> fullConditions;
  llvm::DenseMap<mlir::Value, mlir::Value> uniforms;
  unsigned depth = 0;
};

/// For an operation that only moves, adds or repeats dimensions: the dimension
/// of its operand behind each dimension of its result, or -1 for none.
std::optional<llvm::SmallVector<int64_t>>
getDimensionSources(mlir::Operation *op);

/// Turns each tile that a loop only moves, by the same distance in every
/// element, into a scalar, so that the analysis sees through the loop.
void scalarizeAdvances(mlir::Operation *root);

/// The least and greatest element of a tile that does not wrap.
std::pair<Expr, Expr> getExtremes(const AffineTile &tile,
                                  llvm::ArrayRef<int64_t> shape);

} // namespace flagtree

#endif // FLAGTREE_ANALYSIS_ACCESS_H
