// What passes ask of the launcher: conditions to check, and arguments to add.
// It is kept in attributes of the module, each a list of numbers.

#ifndef FLAGTREE_NVIDIA_PLAN_LAUNCHPLAN_H
#define FLAGTREE_NVIDIA_PLAN_LAUNCHPLAN_H

#include "Plan/Formula.h"
#include "flagtree/Dialect/TT/TT.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace flagtree::nvidia {

constexpr llvm::StringLiteral kPlanPrefix = "flagtree.";

/// Appends `numbers` to the list `name` of the module around `kernel`.
void record(mlir::Operation *kernel, llvm::StringRef name,
            llvm::ArrayRef<int64_t> numbers);

/// Says that a pass has changed the module. Otherwise Triton keeps its own.
inline void recordRewrite(mlir::Operation *kernel) {
  record(kernel, "rewritten", {});
}

/// The module's public function, or null.
tt::FuncOp findKernel(mlir::ModuleOp module);

class LaunchPlan {
public:
  explicit LaunchPlan(tt::FuncOp kernel) : kernel(kernel) {}

  /// Whether the launcher can bound `scalar`: it does not depend on memory.
  bool canBound(mlir::Value scalar) { return translate(scalar).has_value(); }
  /// Whether `scalar` is the same throughout a launch, and so known exactly.
  bool isFixed(mlir::Value scalar);

  /// Launches where `condition` may fail anywhere get another kernel.
  void require(mlir::Value condition);

  /// Adds an argument of `type`, made of the fixed `scalar`.
  mlir::Value derive(Derived kind, mlir::Type type, mlir::Value scalar,
                     mlir::BlockArgument pointer = {});

private:
  using Index = std::optional<int64_t>;
  struct Node {
    Step step;
    bool isFixed;
    /// Its place among the recorded steps.
    Index recorded = {};
  };

  Index translate(mlir::Value scalar);
  Index translateArgument(mlir::BlockArgument argument);
  Index translateOperation(mlir::Operation *op);
  Index translateComparison(mlir::arith::CmpIOp comparison);
  Index addLeaf(Step::Kind kind, int64_t bits, int64_t operand);
  Index add(Step::Kind kind, int64_t bits, llvm::ArrayRef<Index> operands);
  int64_t recordStep(int64_t index);

  tt::FuncOp kernel;
  std::vector<Node> nodes;
  llvm::DenseMap<mlir::Value, Index> translated;
  unsigned depth = 0;
};

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_PLAN_LAUNCHPLAN_H
