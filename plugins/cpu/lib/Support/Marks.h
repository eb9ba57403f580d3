// Follows faulty elements through a kernel's TTIR. Beside each value that may
// have any, the kernel computes a tile of `Mark`, and shows that to the monitor
// where the value takes effect.

#ifndef FLAGTREE_CPU_SUPPORT_MARKS_H
#define FLAGTREE_CPU_SUPPORT_MARKS_H

#include "flagtree/Support/Builders.h"

#include "llvm/ADT/DenseSet.h"

namespace flagtree::cpu {

class MarkTracer {
public:
  virtual ~MarkTracer() = default;
  void instrument(mlir::Operation *module);

protected:
  /// Null stands for marks that are all zero, here and below.
  using Lookup = llvm::function_ref<mlir::Value(mlir::Value)>;

  virtual bool isOrigin(mlir::Operation *op) const = 0;
  /// Whether the results of `op` have marks where its operands do.
  virtual bool passesOn(mlir::Operation *op) const;
  /// The marks of each result of an origin, or of one that passes them on.
  virtual Values derive(Builder &b, mlir::Operation *op) = 0;

  mlir::Value get(mlir::Value value) const { return marks.lookup(value); }
  /// For each element of the results of `op`, the greatest mark among the
  /// elements that it is made of.
  static Values spread(Builder &b, mlir::Operation *op, Lookup lookup);
  Values spread(Builder &b, mlir::Operation *op) const;
  static mlir::Value merge(Builder &b, mlir::Value first, mlir::Value second);
  static mlir::Value choose(Builder &b, mlir::Value condition,
                            mlir::Value ifTrue, mlir::Value ifFalse);
  /// The same mark for each element of `value`.
  static Expr fill(Builder &b, mlir::Value value, int64_t mark);
  /// Lists `op` as a site, and gives its mark for each element of `value`.
  static Expr markOrigin(Builder &b, mlir::Operation *op, llvm::StringRef kind,
                         mlir::Value value);

private:
  void findSuspects(mlir::Operation *module);
  void visit(mlir::Block &block);
  void visitControlFlow(Builder &b, mlir::Operation *op);
  void carry(Builder &b, mlir::Operation *op);
  void observeEffect(Builder &b, mlir::Operation *op);

  /// The values that may have marks.
  llvm::DenseSet<mlir::Value> suspects;
  llvm::DenseMap<mlir::Value, mlir::Value> marks;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SUPPORT_MARKS_H
