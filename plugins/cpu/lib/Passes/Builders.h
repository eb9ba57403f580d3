// Small builders that several passes share.

#ifndef FLAGTREE_CPU_PASSES_BUILDERS_H
#define FLAGTREE_CPU_PASSES_BUILDERS_H

#include "flagtree/Support/Expr.h"

namespace flagtree::cpu {

using Builder = mlir::ImplicitLocOpBuilder;
using Values = llvm::SmallVector<mlir::Value>;

/// 1 for a scalar.
int64_t getLanes(mlir::Value value);

/// A vector of `element`, or for one lane, `element` itself.
mlir::Type getLanesType(mlir::Type element, int64_t lanes);

/// Repeats a scalar in `lanes` lanes. A vector is returned as it is.
mlir::Value spread(Builder &b, mlir::Value value, int64_t lanes);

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

/// Calls a function of the runtime, declaring it on first use. Returns its
/// result, if it has a type for one.
mlir::Value callRuntime(Builder &b, const llvm::Twine &name,
                        mlir::ValueRange arguments, mlir::Type result = {});

/// A pointer to a constant C string.
mlir::Value createString(Builder &b, llvm::StringRef text);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_PASSES_BUILDERS_H
