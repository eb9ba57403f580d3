// Describes a load or store of a tile as the position of a tensor map's window.
// `use-tensor-maps` in Passes.td explains the window.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_WINDOWS_H
#define FLAGTREE_NVIDIA_ANALYSIS_WINDOWS_H

#include "Analysis/Alignment.h"
#include "Plan/LaunchPlan.h"

namespace flagtree::nvidia {

/// The scalars are computed just before `access`.
struct Window {
  mlir::Operation *access;
  mlir::RankedTensorType tile;
  mlir::BlockArgument root;
  /// Whether the tile's first dimension is the contiguous one.
  bool isTransposed;
  /// In bytes: the row stride, and the distance from `root` to the window's
  /// first element.
  mlir::Value stride, offset;
  /// Where the tile starts in the window.
  mlir::Value row, column;
  mlir::Value guard;
};

/// None, with a remark that says why, if `access` is not a strided block.
std::optional<Window> describeWindow(mlir::Operation *access);

/// Whether the launcher can build the tensor map and check its conditions. If
/// not, a remark says why.
bool isLegal(const Window &window, const Alignment &alignment,
             LaunchPlan &plan);

/// The kernel argument from which `pointer` is derived, or null.
mlir::BlockArgument findRoot(mlir::Value pointer);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_WINDOWS_H
