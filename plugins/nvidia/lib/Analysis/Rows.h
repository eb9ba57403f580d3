// Describes a load or store of consecutive 16-bit elements, which `mark-rows`
// chooses and `realign-rows` vectorises.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_ROWS_H
#define FLAGTREE_NVIDIA_ANALYSIS_ROWS_H

#include "flagtree/Support/Builders.h"

namespace flagtree::nvidia {

/// On a chosen access: whether its first address is known to be aligned.
constexpr llvm::StringLiteral kRowAttr = "flagtree.row_is_aligned";
constexpr int64_t kRowElementBytes = 2;

struct Row {
  /// The address of the first element, as an `i64`.
  Expr address;
  /// The mask holds for this many bytes from there, as an `i32`.
  Expr bytes;
  /// The scalar that masked elements load, or null for zero.
  mlir::Value other;
  /// The condition under which all this is exact.
  Expr guard;
};

/// Emits the scalars at the insertion point. None if `access` is no such row.
std::optional<Row> describeRow(Builder &b, mlir::Operation *access);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_ROWS_H
