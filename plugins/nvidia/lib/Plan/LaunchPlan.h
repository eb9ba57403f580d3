// The launch plan is what the launcher does for a kernel before each launch.
// Passes use this interface to add conditions to check and arguments to append.

#ifndef FLAGTREE_NVIDIA_PLAN_LAUNCHPLAN_H
#define FLAGTREE_NVIDIA_PLAN_LAUNCHPLAN_H

#include "Plan/Plan.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Facts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace flagtree::nvidia {

constexpr llvm::StringLiteral kRewrittenAttr = "flagtree.rewritten";

/// Records that a pass has changed the module that contains `op`. `name` is the
/// switch that enables the pass. If no pass calls this, Triton keeps its own
/// module.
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
  /// Whether `scalar` has one value in all programs and iterations of a launch,
  /// so that the launcher knows it exactly.
  bool isFixed(mlir::Value scalar);

  /// Makes the launcher compute bounds for `scalar`, and returns the index of
  /// its instruction in `Plan::steps`.
  int64_t record(mlir::Value scalar) { return recordStep(*translate(scalar)); }

  /// Makes the launcher check `condition`. If it may be false in any program or
  /// iteration, the launch uses another variant of the kernel.
  void require(mlir::Value condition);

  /// Appends a kernel argument of `type`, which the launcher computes from
  /// `scalar`. That must satisfy `isFixed`. A tensor map also needs the fields
  /// of its `WindowLayout`.
  mlir::Value derive(AddedArgument::Kind kind, mlir::Type type,
                     mlir::Value scalar, NamedNumbers window = {});

private:
  using Index = std::optional<int64_t>;
  struct Node {
    Step step;
    bool isFixed;
    /// Its index in `Plan::steps`, once it is recorded.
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
