// Tells core how to bound a kernel's integers, from a launch's arguments and
// grid. `flagtree/triton_compat/intervals.py` reads these formulas.

#ifndef FLAGTREE_OFFSETS_FORMULAS_H
#define FLAGTREE_OFFSETS_FORMULAS_H

#include "Arithmetic.h"

namespace flagtree {

/// A formula is a kind and some numbers, which for most kinds are the indices
/// of earlier formulas.
class Formulas {
public:
  explicit Formulas(tt::FuncOp kernel) : kernel(kernel), b(kernel) {}

  /// The index of the formula that bounds the elements of `value`.
  int64_t describe(mlir::Value value);
  mlir::ArrayAttr finish() { return b.getArrayAttr(formulas); }

private:
  int64_t add(llvm::StringRef kind, llvm::ArrayRef<int64_t> numbers);
  int64_t addRange(mlir::Value value, unsigned spareBits);
  int64_t deriveArgument(mlir::BlockArgument argument);
  int64_t deriveResult(mlir::OpResult result);

  tt::FuncOp kernel;
  mlir::Builder b;
  llvm::SmallVector<mlir::Attribute> formulas;
  llvm::DenseMap<mlir::Value, int64_t> known;
  unsigned depth = 0;
};

} // namespace flagtree

#endif // FLAGTREE_OFFSETS_FORMULAS_H
