#ifndef FLAGTREE_ASCEND_EMIT_MEMORY_H
#define FLAGTREE_ASCEND_EMIT_MEMORY_H

#include "Passes/Passes.h"
#include "flagtree/SubTiles/Scratchpad.h"

namespace flagtree::ascend {

/// The unified buffer, in the operations that the vendor's compiler knows. A
/// root is a `memref<?xT>`, and that compiler orders the copies that share one.
///
/// Beside a cube core, two vector cores run the same code. Each has a spill
/// area. That of the first also holds what they share, and the cube core's
/// tiles.
class Memory : public Scratchpad {
public:
  /// `block` and `subBlock` say which core this is. `opaqueZero` is a zero that
  /// no compiler can see.
  Memory(Builder &b, int64_t limit, mlir::Value spill, Expr block,
         Expr subBlock, int subBlocks, mlir::Value opaqueZero);

  /// Returns the address at which `memref` begins.
  mlir::Value addArgument(mlir::BlockArgument source, mlir::Value memref);
  Root getRoot(mlir::BlockArgument argument, mlir::Value address) override {
    return {arguments.at(argument), address};
  }
  Root getSpillRoot(mlir::Type element) override {
    return getView(ownShift, element);
  }
  bool isSpilled(const Window &window) const;
  bool isShared(const Window &window) const;
  Window share(Window window) override;
  void meet() override { MeetOp::create(b); }

  mlir::Value load(const Window &window) override;
  void store(const Window &window, mlir::Value tensor) override;
  void copyRun(const Window &target, const Window &source) override;
  /// `kind` is the vendor's name for the `arith` operation `update`.
  void storeAtomically(const Window &window, mlir::Value tensor,
                       llvm::StringRef kind, mlir::OperationName update);
  mlir::Value loadScalar(const Window &window, mlir::ValueRange indices,
                         bool uncached) override;
  void barrier() override;
  bool canPick(mlir::Type element) const override;
  mlir::Value pick(mlir::Value tensor, mlir::Value indices) override;
  mlir::Value transpose(mlir::Value tensor, Sizes sizes, Sizes order) override;
  Values
  generate(Sizes sizes, mlir::TypeRange elements,
           llvm::function_ref<Values(mlir::ValueRange)> compute) override;

  // Reductions.cpp.
  std::optional<NativeReduction> findReduction(mlir::Block &combiner) override;
  std::array<mlir::Value, 2> halve(mlir::Value tensor, Sizes sizes,
                                   int64_t axis) override;

  /// Ends allocation. Returns the bytes that one vector core spills.
  int64_t finish();

private:
  Root getView(mlir::Value shift, mlir::Type element);
  bool isReversed(const Window &window) const;
  mlir::Value reverseRows(mlir::Value tensor);
  mlir::Value copyIn(const Window &window);
  void copyOut(const Window &window, mlir::Value tensor);
  mlir::Value describe(const Window &window);
  mlir::Value getLivePart(mlir::Value whole, const Window &window);

  mlir::Value spill, opaqueZero, sharedShift, ownShift;
  mlir::arith::ConstantIntOp areaBytes;
  mlir::Operation *lastView;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, Root> views;
  llvm::DenseMap<mlir::Value, mlir::Value> arguments;
};

/// Reduces `dim` of `tensor` with the binary `arith` operation `name`, which
/// must be one that the vector unit has. Reducing all of it gives a scalar.
mlir::Value createReduction(Builder &b, llvm::StringRef name,
                            mlir::Value tensor, int64_t dim);
mlir::Value findGreatest(Expr tensor);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_EMIT_MEMORY_H
