#ifndef FLAGTREE_MATH_FUNCTIONS_H
#define FLAGTREE_MATH_FUNCTIONS_H

#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Queries.h"

namespace flagtree {

/// Gives the greatest element of a tensor of integers, as a scalar.
using FindGreatest = llvm::function_ref<mlir::Value(Expr)>;

/// Replaces each function under `root` that a chip `lacks` with simpler ones,
/// until only those without an expansion are left. There are expansions for
/// integers, for `f32` and a few for `f16`, on scalars, vectors and tensors.
/// Without `findGreatest`, `fmod` of a tile always takes its longest time.
void expandFunctions(mlir::Operation *root, OpPredicate lacks,
                     FindGreatest findGreatest = nullptr);

/// Of `f32`, and accurate only where `|x| < kLargestReducedAngle`.
Expr expandSin(Expr x);
Expr expandCos(Expr x);
constexpr double kLargestReducedAngle = 1 << 20;

} // namespace flagtree

#endif // FLAGTREE_MATH_FUNCTIONS_H
