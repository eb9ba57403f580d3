// Writes the body of a Layer0 kernel from tile IR.

#ifndef FLAGTREE_RPU_EMIT_EMITTER_H
#define FLAGTREE_RPU_EMIT_EMITTER_H

#include "Emit/Fragments.h"
#include "Emit/Vectors.h"
#include "flagtree/Transforms/TileEmitter.h"
#include "flagtree/Transforms/TilePlan.h"

#include <map>

namespace flagtree::rpu {

class Emitter : TileEmitter {
public:
  /// `pointers` has the parameter behind each access.
  Emitter(Builder &b, mlir::IRMapping arguments,
          llvm::DenseMap<mlir::Operation *, mlir::Value> pointers)
      : TileEmitter(b), thread(b, ThreadOp::create(b)),
        pointers(std::move(pointers)) {
    scalars = std::move(arguments);
  }

  mlir::LogicalResult emitKernel(mlir::Block &body);

private:
  /// Where a window's operands say that this thread's lanes are.
  struct Row {
    Expr address, stride, begin, end;
  };

  // Emitter.cpp: operations, and stored tiles.
  void emit(mlir::Operation *op) override;
  void emitBuffer(tile::BufferOp buffer);
  /// Reports an error, and returns a zero to go on with.
  mlir::Value refuse(mlir::Operation *op, const llvm::Twine &reason = "",
                     mlir::Type type = {});
  Layout chooseLayout(mlir::Value tile, int budget = 8);
  /// The vectors that `tile` is to be written to.
  Stored reserve(mlir::Value tile, Layout layout);
  void write(const Stored &target, mlir::Value tile);
  void store(mlir::Value tile);

  // Floats.cpp: fragments of float tiles, as operands.
  mlir::Value evaluate(mlir::Value tile, const Fragment &part,
                       mlir::Value to = {});
  mlir::Value read(const Stored &tile, const Fragment &part);
  mlir::Value evaluateByThread(
      const Fragment &part,
      llvm::function_ref<mlir::Value(const Fragment &)> evaluatePart);
  mlir::Value evaluateByLane(
      const Fragment &part,
      llvm::function_ref<mlir::Value(const Fragment &)> evaluatePart);
  mlir::Value evaluateReshape(mlir::Operation *op, const Fragment &part);
  mlir::Value evaluateSelect(mlir::arith::SelectOp select, const Fragment &part,
                             mlir::Value to);

  // Elements.cpp: the one element of any tile that a thread has in a fragment
  // without lanes.
  Expr getElement(mlir::Value tile, const Fragment &part);
  void writeIntegers(const Stored &target, mlir::Value tile,
                     const Fragment &part);
  Expr readInteger(const Stored &tile, mlir::Type type, const Fragment &part);
  Values computeElement(mlir::Operation *op, const Fragment &part);
  Values computeByThread(mlir::Operation *op, const Fragment &part);
  Values computeGeneric(mlir::linalg::GenericOp generic, const Fragment &part);
  Values applyBlock(mlir::Block &block, mlir::ValueRange arguments,
                    const Fragment *position = nullptr);
  /// `part` with the indices of this thread's first element as its origin.
  Fragment pinToThread(const Fragment &part);
  Expr isInside(const Fragment &part);

  // Accesses.cpp.
  template <typename Op>
  Row findRow(Op window, const Fragment &part, int64_t bytes);
  mlir::Value loadElement(mlir::Operation *access, Expr address, Expr isActive,
                          mlir::Value other);
  mlir::Value loadElement(mlir::Operation *access, const Fragment &part);
  void emitLoad(tile::LoadOp load);
  void emitStore(tile::StoreOp store);
  void emitScatter(tile::ScatterOp scatter);
  void storeElement(mlir::Operation *access, Expr address, Expr isActive,
                    mlir::Value element);

  // Reductions.cpp.
  bool emitReduce(tile::ReduceOp reduce);
  mlir::Value reduceVectors(tile::ReduceOp reduce, const Fragment &first);
  mlir::Value sumVectors(tile::ReduceOp reduce, const Fragment &first);
  Values reduceElements(tile::ReduceOp reduce, const Fragment &part);

  // Scans.cpp.
  bool emitRunningSum(tile::ScanOp scan);
  Values scanElements(tile::ScanOp scan, const Fragment &part);

  // Dots.cpp.
  void emitDot(mlir::Operation *dot);
  void emitFor(mlir::scf::ForOp loop);
  void beginSum(const Stored &target, mlir::Value to, mlir::Value seed,
                const Fragment &part);
  /// Copies a tile to or from `f32`.
  void convert(const Stored &target, mlir::Value tile);

  Expr thread;
  llvm::DenseMap<mlir::Operation *, mlir::Value> pointers;
  /// Of tiles, and of the results of `tile.buffer`.
  llvm::DenseMap<mlir::Value, Stored> stored;
  /// The operations, not stored, whose elements come in part from vector
  /// memory.
  llvm::DenseSet<mlir::Operation *> readingVectors;
  /// By operation and fragment.
  std::map<llvm::SmallVector<intptr_t>, std::pair<mlir::Region *, Values>>
      elements;
};

/// Whether `op` works on floats alone, lane by lane.
bool isVectorOperation(mlir::Operation *op);

/// The one use of `value`, if that is in its own block and so happens once.
mlir::OpOperand *getOnlyUse(mlir::Value value);
constexpr unsigned kSumOperand = 2;

/// The dense layout, or its transpose if that puts a window's unit stride on
/// the lanes.
Layout findContiguousLayout(Sizes shape, mlir::ValueRange strides);

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_EMIT_EMITTER_H
