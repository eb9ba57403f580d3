// What the accesses of a kernel read and write, after
// `flagtree-trace-pointers`.

#ifndef FLAGTREE_TRANSFORMS_ACCESSES_H
#define FLAGTREE_TRANSFORMS_ACCESSES_H

#include "flagtree/Support/Queries.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

namespace flagtree {

constexpr llvm::StringLiteral kArgumentAttr = "tile.argument";

/// The address or addresses of a load, a store, a gather, a scatter or an
/// atomic. Null for another operation.
mlir::OpOperand *getAddressOperand(mlir::Operation *op);

/// The tile or scalar that such an access reads or writes.
mlir::Value getAccessedValue(mlir::Operation *access);

class Accesses {
public:
  explicit Accesses(mlir::func::FuncOp kernel);

  /// The argument that `access` goes through, or null if that is not known.
  mlir::BlockArgument getArgument(mlir::Operation *access) const {
    return arguments.lookup(access);
  }
  bool knowsEveryArgument() const;
  bool isAccessed(mlir::BlockArgument argument) const;
  /// An access through an unknown argument may write to any.
  bool mayBeWritten(mlir::BlockArgument argument) const;

  /// Whether an access that `matches` may run before `access`, or after it.
  bool mayFollow(mlir::Operation *access, OpPredicate matches) const {
    return findOnSide(access, /*isBefore=*/true, matches);
  }
  bool mayPrecede(mlir::Operation *access, OpPredicate matches) const {
    return findOnSide(access, /*isBefore=*/false, matches);
  }

  /// The accesses with their arguments, in the order of the text.
  auto begin() const { return arguments.begin(); }
  auto end() const { return arguments.end(); }

private:
  bool findOnSide(mlir::Operation *access, bool isBefore,
                  OpPredicate matches) const;

  llvm::MapVector<mlir::Operation *, mlir::BlockArgument> arguments;
};

} // namespace flagtree

#endif // FLAGTREE_TRANSFORMS_ACCESSES_H
