#ifndef FLAGTREE_ASCEND_FIT_EFFECTS_H
#define FLAGTREE_ASCEND_FIT_EFFECTS_H

#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Support/Queries.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace flagtree::ascend {

/// Which arguments the accesses of a kernel go through, and in what order.
class Effects {
public:
  explicit Effects(mlir::func::FuncOp kernel);

  /// The argument that `access` goes through, or null if that is not known.
  mlir::BlockArgument getRoot(mlir::Operation *access) const {
    return roots.lookup(access);
  }
  bool knowsEveryRoot() const;
  bool isWritten(mlir::BlockArgument root) const;
  bool isAccessed(mlir::BlockArgument root) const;

  /// Whether an access for which `matches` holds may run before `access`.
  bool mayFollow(mlir::Operation *access, OpPredicate matches) const {
    return findOnSide(access, /*isBefore=*/true, matches);
  }
  bool mayPrecede(mlir::Operation *access, OpPredicate matches) const {
    return findOnSide(access, /*isBefore=*/false, matches);
  }

  /// Whether some atomic is more than the copy engine can do.
  bool needsExclusion() const;

private:
  bool findOnSide(mlir::Operation *access, bool isBefore,
                  OpPredicate matches) const;

  /// In the order of the text.
  llvm::MapVector<mlir::Operation *, mlir::BlockArgument> roots;
};

/// The element type of a kernel's argument on the chip. Null if it is no
/// pointer.
mlir::Type getPointee(mlir::BlockArgument argument);

/// The vendor's name for an atomic that the copy engine does, or nothing.
llvm::StringRef getHardwareAtomic(tile::AtomicOp atomic);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_FIT_EFFECTS_H
