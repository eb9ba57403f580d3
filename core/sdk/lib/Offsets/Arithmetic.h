// Finds the integers that make up the offsets from one pointer argument.

#ifndef FLAGTREE_OFFSETS_ARITHMETIC_H
#define FLAGTREE_OFFSETS_ARITHMETIC_H

#include "flagtree/Dialect/TT/TT.h"

#include <deque>

namespace flagtree {

/// On an argument: its place among the values of a launch.
constexpr llvm::StringLiteral kArgumentAttr = "tt.flagtree_argument";

/// Values that have one type, and the operands that give them that type.
struct Joint {
  llvm::SmallVector<mlir::Value, 2> values;
  llvm::SmallVector<mlir::OpOperand *, 3> sources;
};

/// The joints of a function's `scf` operations.
class Flows {
public:
  explicit Flows(tt::FuncOp function);

  const Joint *find(mlir::Value value) const { return byValue.lookup(value); }
  const Joint *find(mlir::OpOperand &use) const { return byUse.lookup(&use); }

private:
  void add(Joint joint);

  std::deque<Joint> joints;
  llvm::DenseMap<mlir::Value, const Joint *> byValue;
  llvm::DenseMap<mlir::OpOperand *, const Joint *> byUse;
};

/// Whether `op` only rearranges or repeats the elements of its one operand.
bool movesElements(mlir::Operation *op);

struct OffsetArithmetic {
  OffsetArithmetic(const Flows &flows, mlir::BlockArgument pointer);

  /// The results that would be the same with more bits, but for overflow.
  llvm::SetVector<mlir::Value> values;
  /// The least size of an element that an offset counts.
  int64_t unitBytes;

private:
  void addWithSources(mlir::Value value);
  void addQuotients();
  void addBounds(mlir::Value mask);

  const Flows &flows;
};

} // namespace flagtree

#endif // FLAGTREE_OFFSETS_ARITHMETIC_H
