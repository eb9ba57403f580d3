#ifndef FLAGTREE_ASCEND_EMIT_EMITTER_H
#define FLAGTREE_ASCEND_EMIT_EMITTER_H

#include "Emit/Memory.h"
#include "flagtree/SubTiles/Emitter.h"
#include "flagtree/SubTiles/Lock.h"

namespace flagtree::ascend {

/// What the entry of a kernel provides to its body.
struct Core {
  /// Whether arguments may share memory with one that is written.
  mlir::Value mayAlias;
  /// Nothing if atomics need none, or the kernel runs on one block.
  std::optional<Lock> lock;
  /// What the operands of one dot may take of L1, and its result of L0C.
  int64_t operandBytes, productBytes;
  /// Whether the vendor's compiler takes a branch that gives a dot's result.
  bool branchesOnDots;
};

/// An operand of a dot, and whether the cube core may read it where it is.
struct CubeOperand {
  Window window;
  Expr isDirect;

  CubeOperand slice(Builder &b, const Slice &part) const;
};

/// Adds the cube unit and atomics to the SDK's sub-tiles.
class Emitter : public SubTileEmitter {
public:
  Emitter(Memory &memory, const Accesses &accesses, Core core)
      : SubTileEmitter(memory, accesses), memory(memory), core(core) {}

  /// Prepares a kernel whose only write stores a dot's result, which the cube
  /// core can do itself.
  void findDirectStore(mlir::Block &kernel);
  void emit(mlir::Operation *op) override;

private:
  // Atomics.cpp.
  void emitAtomic(tile::AtomicOp atomic);
  void emitClock(tile::ClockOp clock);

  // Operands.cpp.
  Expr isReadableInPlace(mlir::Value operand);
  CubeOperand findOperand(mlir::Value tile, bool isPadded);
  mlir::Value loadOperand(const CubeOperand &operand, bool mayStage);
  Window stage(const Window &source, Expr isNeeded);

  // Dots.cpp.
  using Store = llvm::function_ref<void(mlir::Value)>;
  void emitDot(mlir::Operation *dot);
  void emitLoop(mlir::scf::ForOp loop);
  void emitAccumulation(mlir::scf::ForOp loop);
  Shape getPartSizes(mlir::Value result) const;
  std::pair<int64_t, int64_t> getDepths(mlir::Operation *dot) const;
  Window chooseTarget(const Window &buffer, Expr isEmpty);
  void forEachPart(
      mlir::Value result, Expr isEmpty,
      llvm::function_ref<void(const Slice &, mlir::Value, Store)> multiply);
  mlir::Value multiply(mlir::Operation *dot, const Slice &part, mlir::Value sum,
                       Store store = {});
  Expr mayRunAhead(Expr round, int64_t rounds);
  Values emitRegion(mlir::Block &block) override;
  mlir::Type getCarriedType(mlir::Value source) override;
  mlir::Value send(mlir::OpOperand &source) override;
  void receive(mlir::Value source, mlir::Value carried) override;

  /// A loop whose sum the cube core keeps, while it is emitted for one part.
  struct Accumulation {
    mlir::OpOperand *initial, *next;
    mlir::Value sum, result, zeros;
    Slice part;
  };

  struct DirectStore {
    tile::StoreOp store;
    mlir::Value result, isDone;
  };

  Memory &memory;
  Core core;
  std::optional<Accumulation> accumulation;
  std::optional<DirectStore> directStore;
  /// The operands that are in L1.
  llvm::DenseMap<mlir::Value, mlir::Value> resident;
  std::optional<Window> ticks;
};

/// Which of the values that `loop` carries a dot adds to, if any.
std::optional<size_t> findSum(mlir::scf::ForOp loop);

/// Whether some atomic is more than the copy engine can do.
bool needsExclusion(const Accesses &accesses);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_EMIT_EMITTER_H
