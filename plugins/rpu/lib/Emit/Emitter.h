// Writes the body of a Layer0 kernel from tile IR. "Source" values belong to
// the tile IR, and all others to the new kernel.

#ifndef FLAGTREE_RPU_EMIT_EMITTER_H
#define FLAGTREE_RPU_EMIT_EMITTER_H

#include "Emit/Fragments.h"
#include "Emit/Vectors.h"

#include <map>

namespace flagtree::rpu {

class Emitter {
public:
  /// `pointers` has the parameter behind each access.
  Emitter(Builder &b, mlir::IRMapping scalars,
          llvm::DenseMap<mlir::Operation *, mlir::Value> pointers)
      : b(b), thread(b, ThreadOp::create(b)), scalars(std::move(scalars)),
        pointers(std::move(pointers)) {}

  mlir::LogicalResult emitKernel(mlir::Block &body);

private:
  /// Where a window's operands say that this thread's lanes are.
  struct Row {
    Expr address, stride, begin, end;
  };
  /// Passes values between regions: tiles through vectors of their own.
  using Channel = llvm::SmallVector<std::optional<Stored>, 1>;

  // Emitter.cpp: blocks, and which tiles are stored.
  void emitBlock(mlir::Block &block);
  void emit(mlir::Operation *op);
  /// Reports an error, and returns a zero to go on with.
  mlir::Value refuse(mlir::Operation *op, const llvm::Twine &reason = "",
                     mlir::Type type = {});
  Expr scalar(mlir::Value source) { return {b, scalars.lookup(source)}; }
  Layout chooseLayout(mlir::Value tile, int budget = 8);
  /// The vectors that `tile` is to be written to.
  Stored reserve(mlir::Value tile, Layout layout);
  void write(const Stored &target, mlir::Value tile);
  void write(const Stored &target, const Stored &source);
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
  /// Whether `sum` is only added to by products, and so may stay `f32`.
  bool staysWide(mlir::Value sum);
  void beginSum(const Stored &target, mlir::Value to, mlir::Value seed,
                const Fragment &part);
  /// Copies a tile to or from `f32`.
  void convert(const Stored &target, mlir::Value tile);

  // ControlFlow.cpp.
  std::optional<Stored> makeHome(mlir::Value example);
  Channel openChannel(mlir::ValueRange examples);
  Values send(const Channel &channel, mlir::ValueRange sources);
  /// For the next step of a loop, whose tiles may depend on those that they
  /// replace.
  Values sendBack(const Channel &channel, mlir::ValueRange sources);
  void receive(const Channel &channel, mlir::ValueRange sources,
               mlir::ValueRange carried);
  void emitFor(mlir::scf::ForOp loop);
  void emitWhile(mlir::scf::WhileOp loop);
  void emitIf(mlir::scf::IfOp branch);

  Builder &b;
  Expr thread;
  mlir::IRMapping scalars;
  llvm::DenseMap<mlir::Operation *, mlir::Value> pointers;
  llvm::DenseMap<mlir::Value, Stored> stored, reserved;
  /// How many operations compute a tile that is not stored, one after another.
  llvm::DenseMap<mlir::Value, int> depths;
  /// The operations, not stored, whose elements come in part from vector
  /// memory.
  llvm::DenseSet<mlir::Operation *> readingVectors;
  /// By operation and fragment.
  std::map<llvm::SmallVector<intptr_t>, std::pair<mlir::Region *, Values>>
      elements;
  bool isRefused = false;
};

/// Whether `op` works on floats alone, lane by lane.
bool isVectorOperation(mlir::Operation *op);

/// Whether all that `loop` does with its carried value `index` is to add
/// products.
bool onlyAccumulates(mlir::scf::ForOp loop, unsigned index);
Layout getSumLayout(Sizes shape);

/// The dense layout, or its transpose if that puts a window's unit stride on
/// the lanes.
Layout findContiguousLayout(Sizes shape, mlir::ValueRange strides);

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_EMIT_EMITTER_H
