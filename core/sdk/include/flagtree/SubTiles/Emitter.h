#ifndef FLAGTREE_SUBTILES_EMITTER_H
#define FLAGTREE_SUBTILES_EMITTER_H

#include "flagtree/SubTiles/CopyOrder.h"
#include "flagtree/SubTiles/Walk.h"

namespace flagtree {

/// Writes a kernel again in tiles that fit a scratchpad. The kernel must have
/// been through `flagtree-prepare-sub-tiles`, `flagtree-trace-pointers`,
/// `planTiles`, `flagtree-delay-loads` and `flagtree-carry-tiles`. A chip emits
/// its dots and atomics itself, in an `emit` that leaves the rest to this one.
class SubTileEmitter : public TileEmitter {
public:
  SubTileEmitter(Scratchpad &memory, const Accesses &accesses)
      : TileEmitter(memory.b), memory(memory), accesses(accesses),
        tiles(*this, memory), copies(memory, accesses) {}

  mlir::LogicalResult emitKernel(mlir::Block &body, mlir::ValueRange arguments);
  void emit(mlir::Operation *op) override;
  Values emitRegion(mlir::Block &block) override;

protected:
  struct DelayedLoad {
    /// Whether the tile's window still leads to the user's memory.
    mlir::Value isInPlace;
    std::optional<Window> copy;
  };

  mlir::Type getCarriedType(mlir::Value source) override;
  mlir::Value send(mlir::OpOperand &source) override;
  void receive(mlir::Value source, mlir::Value carried) override;
  Root getRoot(mlir::Operation *access);
  Window getWindow(tile::StoreOp store);

  Scratchpad &memory;
  const Accesses &accesses;
  Tiles tiles;
  CopyOrder copies;
  llvm::DenseMap<mlir::Value, DelayedLoad> delayedLoads;

private:
  Window getCopy(mlir::Value buffer, mlir::Value copy);

  // Accesses.cpp.
  template <typename Op> Window getWindow(Op op, mlir::Value padding);
  Walk walkFallback(mlir::Block &fallback, const Window &window);
  void emitInOrder(const Walk &walk, llvm::function_ref<void()> emit);
  void emitWrite(mlir::Operation *write, llvm::function_ref<void()> emit);
  void emitProtect(tile::ProtectOp protect);
  void emitLoad(tile::LoadOp load);
  void emitStore(tile::StoreOp store);
  void emitGather(tile::GatherOp gather);
  void emitScatter(tile::ScatterOp scatter);

  llvm::DenseMap<mlir::Value, Window> buffers;
};

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_EMITTER_H
