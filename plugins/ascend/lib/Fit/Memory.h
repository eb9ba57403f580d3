#ifndef FLAGTREE_ASCEND_FIT_MEMORY_H
#define FLAGTREE_ASCEND_FIT_MEMORY_H

#include "Fit/Window.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace flagtree::ascend {

/// Copies between the chip and global memory, in the forms that the vendor's
/// compiler knows, and the spill area that each core has there.
///
/// Beside a cube core, two vector cores run the same code. Each has a spill
/// area, and the cube core uses that of the first.
class Memory {
public:
  /// `block` and `subBlock` say which core this is. `opaqueZero` is a zero that
  /// no compiler can see.
  Memory(Builder &b, mlir::Value spill, Expr block, Expr subBlock,
         int subBlocks, mlir::Value opaqueZero);

  /// A dense place in the spill area, with `inner` as its last dimension if
  /// that is given. More `copies` follow it.
  Window allocate(Sizes shape, mlir::Type element, int inner = -1,
                  int64_t copies = 1);
  /// The same place for all who ask alike, and so only for a moment's use.
  Window borrow(Sizes shape, mlir::Type element, int inner);
  bool isSpilled(const Window &window) const;
  /// The cube core's view of a window in the spill area.
  Window share(Window window);

  /// The root for addresses that come from no known argument.
  mlir::Value getAnyRoot(mlir::Type element) {
    return getView(ownShift, element);
  }

  /// These take and give tensors without dimensions of size 1.
  mlir::Value load(const Window &window);
  void store(const Window &window, mlir::Value tensor);
  /// `kind` is the vendor's name for the `arith` operation `update`.
  void storeAtomically(const Window &window, mlir::Value tensor,
                       llvm::StringRef kind, mlir::OperationName update);

  mlir::Value loadScalar(const Window &window, mlir::ValueRange indices,
                         bool uncached = true);

  /// `tensor`, which stands for a tile of `sizes`, with its dimensions in
  /// `order`.
  mlir::Value transpose(mlir::Value tensor, Sizes sizes, Sizes order);

  /// Waits for every copy that this core has begun.
  void barrier();

  /// Ends allocation. Returns the bytes that one vector core spills.
  int64_t finish();

private:
  mlir::Value getView(mlir::Value shift, mlir::Type element);
  mlir::Value copyIn(const Window &window);
  void copyOut(const Window &window, mlir::Value tensor);
  mlir::Value describe(const Window &window);
  mlir::Value getLivePart(mlir::Value whole, const Window &window);

  Builder &b;
  mlir::Value spill, opaqueZero, sharedShift, ownShift;
  mlir::arith::ConstantIntOp areaBytes;
  mlir::Operation *lastView;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, mlir::Value> views;
  llvm::SmallVector<std::pair<std::tuple<Shape, mlir::Type, int>, int64_t>, 0>
      borrowed;
  int64_t spilledBytes = 0;
};

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_FIT_MEMORY_H
