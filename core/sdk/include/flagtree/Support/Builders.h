// Builders of control flow and reshapes, which fold what is known.

#ifndef FLAGTREE_SUPPORT_BUILDERS_H
#define FLAGTREE_SUPPORT_BUILDERS_H

#include "flagtree/Support/Expr.h"

namespace flagtree {

using Builder = mlir::ImplicitLocOpBuilder;
using Values = llvm::SmallVector<mlir::Value>;

/// Emits an `scf.if` and returns its results, of `types`.
Values createIf(Builder &b, mlir::Value condition, mlir::TypeRange types,
                llvm::function_ref<Values()> ifTrue,
                llvm::function_ref<Values()> ifFalse);
void createIf(Builder &b, mlir::Value condition,
              llvm::function_ref<void()> body);

/// Emits an `scf.for` that carries `initial`, or just its body if that runs
/// exactly once.
Values createLoop(Expr lower, Expr upper, int64_t step,
                  mlir::ValueRange initial,
                  llvm::function_ref<Values(Expr, mlir::ValueRange)> body);
void createLoop(Expr lower, Expr upper, int64_t step,
                llvm::function_ref<void(Expr)> body);

/// Emits an `scf.while` that carries `initial` for as long as `goesOn` holds.
Values createWhile(Builder &b, mlir::ValueRange initial,
                   llvm::function_ref<mlir::Value(mlir::ValueRange)> goesOn,
                   llvm::function_ref<Values(mlir::ValueRange)> body);

/// The same elements in row-major order, in another shape.
mlir::Value reshape(Builder &b, mlir::Value tile,
                    llvm::ArrayRef<int64_t> shape);

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_BUILDERS_H
