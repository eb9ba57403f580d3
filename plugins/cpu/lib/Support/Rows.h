#ifndef FLAGTREE_CPU_SUPPORT_ROWS_H
#define FLAGTREE_CPU_SUPPORT_ROWS_H

#include "mlir/IR/Value.h"

namespace flagtree::cpu {

/// A division or a remainder of tiles behind the addresses.
struct Division {
  mlir::Operation *op;
  /// For each dimension of its tiles, that of the addresses, or -1.
  llvm::SmallVector<int> dims;
};

/// A dimension along which a tile of addresses has equal steps, which may be
/// the size of an element, unless an integer wraps. So a stretch is contiguous
/// if its second and its last address are where they should be.
struct Rows {
  int dim;
  /// The steps are zero instead.
  bool isFlat;
  /// All this holds only in a stretch where each of these divisions and
  /// remainders has a single quotient. Their dividends count up by one.
  llvm::SmallVector<Division> divisions;
  /// The longest stretch for which that is likely.
  int64_t length;
  /// So many are examined at once, if that is more than a vector.
  int64_t stretch;
  /// Whether the step is that of contiguous elements, unless an offset wraps.
  bool isStepKnown;
};

std::optional<Rows> findRows(mlir::Value addresses, int64_t elementBytes);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SUPPORT_ROWS_H
