#ifndef FLAGTREE_CPU_LOOPS_EMITTER_H
#define FLAGTREE_CPU_LOOPS_EMITTER_H

#include "Loops/FusionPlan.h"
#include "Loops/View.h"
#include "Passes/Passes.h"
#include "flagtree/Dialect/Tile/Folds.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace flagtree::cpu {

struct Machine {
  int64_t vectorBytes, registers;

  /// Lanes of an ordinary loop: two registers of `f32`, one of 16-bit values.
  int64_t loopLanes() const { return vectorBytes / 2; }
  /// Lanes of a reduction, whose four registers hide each other's latency.
  int64_t widestLanes() const { return vectorBytes; }
  /// Whether it loads and stores part of a vector of such elements quickly.
  bool masks(int64_t elementBits) const {
    return (vectorBytes == 64 && elementBits >= 8) ||
           (vectorBytes == 32 && elementBits >= 32);
  }
};

/// Writes a tile IR kernel again as loops over scalars and vectors. Its parts
/// are in one file for each family of operations.
class Emitter {
public:
  Emitter(Builder &b, mlir::Operation *kernel, Machine machine)
      : b(b), plan(kernel), machine(machine) {}

  /// Reports what it cannot emit, and then fails.
  mlir::LogicalResult emitKernel(mlir::Block &body, mlir::ValueRange arguments);

private:
  /// Computes elements of tiles inside one loop body, each at most once.
  class Elements {
  public:
    explicit Elements(Emitter &emitter) : emitter(emitter), b(emitter.b) {}

    /// A scalar if all lanes are known to be equal, and for a scalar `value`.
    mlir::Value at(mlir::Value value, const Point &point);
    /// Always `point.lanes` wide.
    mlir::Value allLanesAt(mlir::Value value, const Point &point) {
      return spread(b, at(value, point), point.lanes);
    }
    /// The results of a pointwise operation, fused or not.
    Values compute(mlir::Operation *op, const Point &point);

  private:
    Values computeStructured(mlir::linalg::LinalgOp op, const Point &point);

    Emitter &emitter;
    Builder &b;
    std::map<std::vector<const void *>, Values> known;
  };

  /// The operands of a `tile.load` or `tile.store`, in the new function.
  struct Window;
  /// The addresses from `begin` up to `end`.
  struct Extent {
    Expr begin, end;
  };
  struct Borrow {
    mlir::Value tile, record;
    Extent extent;
  };

  // Emitter.cpp
  void emitBlock(mlir::Block &block);
  void emit(mlir::Operation *op);
  void emitPointwise(mlir::Operation *op);
  void emitReshape(mlir::Operation *op);
  void emitPrint(tile::PrintOp op);
  Expr scalar(mlir::Value old) { return {b, scalars.lookup(old)}; }
  Expr index(int64_t number) { return i64(b, number); }
  /// Visits a tile, at most `lanes` elements at a time.
  void forEachPoint(llvm::ArrayRef<int64_t> shape, int64_t lanes,
                    llvm::function_ref<void(const Point &)> visit,
                    llvm::ArrayRef<Expr> lower = {},
                    llvm::ArrayRef<Expr> upper = {});
  /// Creates the buffer of `tile`, unless one was set aside for it.
  View define(mlir::Value tile);
  /// Sets one point of `result`, which `define` prepared if it is a tile.
  void assign(mlir::Value result, const Point &point, mlir::Value value);
  void fill(const View &view, mlir::Value tile);
  /// The buffer of `tile` if it is all there, or else a copy.
  View materialize(mlir::Value tile);

  // Elements.cpp
  Values applyElementwise(mlir::Operation *op, Values operands);
  /// Runs a region written for scalars. Only a vectorizable one takes vectors.
  Values applyRegion(mlir::Region &region, mlir::ValueRange arguments,
                     const Point *point = nullptr);

  // Tails.cpp
  /// The `View::end` that holds all elements below `count`, or null for a tile
  /// that is too small to gain from one.
  mlir::Value roundToEnd(mlir::Value tile, Expr count);
  /// An `end` that `tile` could have, or null.
  mlir::Value findEnd(mlir::Value tile);
  /// How many of the first elements of `tile` may differ from its last.
  std::optional<Expr>
  countVarying(mlir::Value tile,
               llvm::DenseMap<mlir::Value, std::optional<Expr>> &known);
  std::optional<Expr> countBeforeLimit(mlir::arith::CmpIOp comparison);

  // ControlFlow.cpp
  void emitFor(mlir::scf::ForOp loop);
  void emitWhile(mlir::scf::WhileOp loop);
  void emitBranch(mlir::Operation *op);
  /// Counts an iteration's work, and now and then asks the runtime to go on.
  void checkIn(mlir::Operation *loop);
  /// A buffer for each tile among `values`, and a placeholder for each scalar.
  llvm::SmallVector<View> allocateFor(mlir::ValueRange values);
  /// Emits a block whose terminator passes on `values`, and returns the scalars
  /// among those. The tiles end up in `buffers`.
  Values emitInto(mlir::Block &block, mlir::ValueRange values,
                  llvm::ArrayRef<View> buffers);
  Values deliver(mlir::ValueRange values, llvm::ArrayRef<View> buffers);
  void receive(mlir::ValueRange values, mlir::ValueRange newScalars,
               llvm::ArrayRef<View> buffers);

  // Windows.cpp
  void emitLoad(tile::LoadOp op);
  void emitStore(tile::StoreOp op);
  void emitTranspose(mlir::linalg::TransposeOp op);
  template <typename Op> Window getWindow(Op op, mlir::Value tile);
  /// Copies the borrowed tiles that `write` is about to change. `extent` bounds
  /// the write where `isBounded` holds.
  void protectBorrows(mlir::Operation *write, Extent extent, Expr isBounded);

  // Lanes.cpp
  void emitGather(tile::GatherOp op);
  void emitScatter(tile::ScatterOp op);
  void emitAtomic(tile::AtomicOp op);
  void emitHistogram(tile::HistogramOp op);

  // Reductions.cpp
  void emitReduce(tile::ReduceOp op);
  Values reduceLanes(mlir::Region &combiner, Values vectors, bool inOrder);
  /// Applies `combiner`, and gives results that are `lanes` wide.
  Values combine(mlir::Region &combiner, mlir::ValueRange pairs, int64_t lanes);
  static llvm::SmallVector<mlir::Type> getTypes(mlir::Region &combiner,
                                                int64_t lanes);

  // Scans.cpp
  void emitScan(tile::ScanOp op);
  void emitScanAcrossLanes(tile::ScanOp op);

  // Matmul.cpp
  void emitMatmul(mlir::Operation *op);

  Builder &b;
  FusionPlan plan;
  Machine machine;
  mlir::IRMapping scalars;
  llvm::DenseMap<mlir::Value, View> views, setAside;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<Borrow, 1>>
      borrowsAtWrite;
  Values programIds;
  mlir::Block *entry = nullptr;
  /// The address of the work that is left until the next `checkIn`.
  mlir::Value workLeft;
  bool refused = false;
};

/// The most lanes, up to `limit`, that divide `size`.
inline int64_t chooseLanes(int64_t size, int64_t limit) {
  return std::min(size & -size, limit);
}

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_LOOPS_EMITTER_H
