// How passes add to the launch plan: conditions to check, and arguments to add.

#ifndef FLAGTREE_NVIDIA_PLAN_LAUNCHPLAN_H
#define FLAGTREE_NVIDIA_PLAN_LAUNCHPLAN_H

#include "Plan/Plan.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Facts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace flagtree::nvidia {

constexpr llvm::StringLiteral kRewrittenAttr = "flagtree.rewritten";

/// Says that a pass has changed the module around `op`, as the switch `name`
/// allows. Otherwise Triton keeps its own.
void recordRewrite(mlir::Operation *op, llvm::StringRef name);

using NamedNumbers = llvm::ArrayRef<std::pair<llvm::StringRef, int64_t>>;

/// Adds an entry with `numbers` and `others` to the plan's list `name`, and
/// returns its index.
int64_t recordEntry(mlir::Operation *kernel, llvm::StringRef name,
                    NamedNumbers numbers, mlir::NamedAttrList others = {});

/// The module's public function, or null.
tt::FuncOp findKernel(mlir::ModuleOp module);

class LaunchPlan {
public:
  explicit LaunchPlan(tt::FuncOp kernel) : kernel(kernel) {}

  /// Whether the launcher can bound `scalar`: it does not depend on memory.
  bool canBound(mlir::Value scalar) { return translate(scalar).has_value(); }
  /// Whether `scalar` is the same throughout a launch, and so known exactly.
  bool isFixed(mlir::Value scalar);

  /// Has the launcher bound `scalar`, and returns the index of its step.
  int64_t record(mlir::Value scalar) { return recordStep(*translate(scalar)); }

  /// Launches where `condition` may fail anywhere get another kernel.
  void require(mlir::Value condition);

  /// Adds an argument of `type`, made of the fixed `scalar`. A tensor map also
  /// needs the fields of its `window`.
  mlir::Value derive(AddedArgument::Kind kind, mlir::Type type,
                     mlir::Value scalar, NamedNumbers window = {});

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
