#ifndef FLAGTREE_SUBTILES_COPYORDER_H
#define FLAGTREE_SUBTILES_COPYORDER_H

#include "flagtree/SubTiles/Scratchpad.h"
#include "flagtree/Transforms/Accesses.h"

namespace flagtree {

/// Copies overlap each other, and a chip orders only those with the same root.
/// This adds barriers between the others wherever their addresses may meet.
///
/// Each argument's range ends where the next one begins, of those that it could
/// conflict with. Accesses cannot meet unless one *strays* from its range.
class CopyOrder {
public:
  CopyOrder(Scratchpad &memory, const Accesses &accesses)
      : b(memory.b), memory(memory), accesses(accesses),
        hasStrayed(boolean(b, !accesses.knowsEveryArgument())) {}

  /// `values` are those of the source kernel's `arguments`.
  void findRanges(llvm::ArrayRef<mlir::BlockArgument> arguments,
                  mlir::ValueRange values);
  /// Comes before an access of `window`.
  void order(mlir::Operation *access, const Window &window);
  /// For an access whose addresses are not known, which `emit` emits.
  void isolate(mlir::Operation *access, llvm::function_ref<void()> emit);
  /// Ends a block, at whose start `hasStrayed` was `before`.
  void endBlock(Expr before);

private:
  Builder &b;
  Scratchpad &memory;
  const Accesses &accesses;
  llvm::DenseMap<mlir::Value, mlir::Value> limits;

public:
  /// Whether an access of this block, or before it in an outer one, strayed.
  Expr hasStrayed;
};

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_COPYORDER_H
