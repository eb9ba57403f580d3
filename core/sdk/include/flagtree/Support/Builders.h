// Builders of control flow and reshapes, which fold what is known.

#ifndef FLAGTREE_SUPPORT_BUILDERS_H
#define FLAGTREE_SUPPORT_BUILDERS_H

#include "flagtree/Support/Expr.h"

namespace flagtree {

using Builder = mlir::ImplicitLocOpBuilder;
using Values = llvm::SmallVector<mlir::Value>;

inline Expr i32(Builder &b, int64_t number) {
  return Expr::constant(b, b.getI32Type(), number);
}
inline Expr i64(Builder &b, int64_t number) {
  return Expr::constant(b, b.getI64Type(), number);
}
inline Expr boolean(Builder &b, bool holds) {
  return Expr::constant(b, b.getI1Type(), holds);
}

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

/// Emits a loop for each of `steps`, outermost first. `getBounds` gives the
/// bounds of each, and `body` gets all indices.
void createLoopNest(llvm::ArrayRef<int64_t> steps,
                    llvm::function_ref<std::pair<Expr, Expr>(size_t)> getBounds,
                    llvm::function_ref<void(const Values &)> body);

/// Emits loops over all of `sizes`, which carry `initial`.
Values createLoopNest(
    Builder &b, llvm::ArrayRef<int64_t> sizes, mlir::ValueRange initial,
    llvm::function_ref<Values(const Values &, mlir::ValueRange)> body);

/// Emits an `scf.while` that carries `initial` for as long as `goesOn` holds.
Values createWhile(Builder &b, mlir::ValueRange initial,
                   llvm::function_ref<mlir::Value(mlir::ValueRange)> goesOn,
                   llvm::function_ref<Values(mlir::ValueRange)> body);

/// Emits the elementwise `op` on other operands. `getType` makes the type of a
/// result from that of its elements.
Values cloneOnto(Builder &b, mlir::Operation *op, mlir::ValueRange operands,
                 llvm::function_ref<mlir::Type(mlir::Type)> getType);

/// The same elements in row-major order, in another shape.
mlir::Value reshape(Builder &b, mlir::Value tile,
                    llvm::ArrayRef<int64_t> shape);

/// The high half of the unsigned product, without a wider type.
Expr multiplyHighByHalves(Expr x, Expr y);

/// Booleans are bytes in memory. Other types stay as they are.
mlir::Type getStoredType(mlir::Type type);
mlir::Value toStored(Builder &b, mlir::Value value);
mlir::Value fromStored(Builder &b, mlir::Value stored, mlir::Type element);

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_BUILDERS_H
