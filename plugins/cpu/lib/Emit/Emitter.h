#ifndef FLAGTREE_CPU_EMIT_EMITTER_H
#define FLAGTREE_CPU_EMIT_EMITTER_H

#include "Emit/View.h"
#include "Passes/Passes.h"
#include "Support/Rows.h"
#include "flagtree/Dialect/Tile/Folds.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Types.h"
#include "flagtree/Transforms/TileEmitter.h"
#include "flagtree/Transforms/TilePlan.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace flagtree::cpu {

struct Machine {
  int64_t vectorBytes, registers;

  /// Lanes of an ordinary loop: two registers of `f32`, one of 16-bit values.
  int64_t loopLanes() const { return vectorBytes / 2; }
  /// Lanes of a reduction, whose four registers hide each other's latency.
  int64_t widestLanes() const { return vectorBytes; }
  /// Whether a row of the tile fills less than a register of `f32`.
  bool hasShortRows(llvm::ArrayRef<int64_t> shape) const {
    return shape.size() > 1 && shape[getLaneDim(shape)] < vectorBytes / 4;
  }
  /// Whether it loads and stores part of a vector of such elements quickly.
  bool masks(int64_t elementBits) const {
    return (vectorBytes == 64 && elementBits >= 8) ||
           (vectorBytes == 32 && elementBits >= 32);
  }
};

/// Whether each element of `op`'s results can be computed by itself.
bool isPointwise(mlir::Operation *op);

/// Whether `op` flattens a broadcast matrix, and so repeats a tile or its
/// elements.
bool isRepetition(mlir::Operation *op);

/// Whether a region on scalars also works on vectors of them.
bool isVectorizable(mlir::Region &region);

/// Whether `tile` is a matrix that only the runtime's dots read, as a factor.
/// They take any layout, so they may also read it transposed.
bool isFactorOnly(mlir::Value tile);
/// Whether the plan also has every such transpose fused.
bool isReadAsFactor(mlir::Value tile);

/// Whether the elements of `op` are computed in the loops that read them.
inline bool isFused(mlir::Operation *op) {
  return isRecomputed(op) && !mlir::isa<tile::LoadOp>(op);
}

/// Writes a tile IR kernel again as loops over scalars and vectors. Its parts
/// are in one file for each family of operations.
class Emitter : TileEmitter {
public:
  Emitter(Builder &b, Machine machine) : TileEmitter(b), machine(machine) {}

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
    /// The elements of `tile` that `subscripts` name, for each lane of `loops`.
    mlir::Value readThrough(mlir::Value tile, mlir::AffineMap subscripts,
                            const Point &loops);
    Values computeReduction(tile::ReduceOp op, const Point &point);

    Emitter &emitter;
    Builder &b;
    std::map<std::vector<const void *>, Values> known;
  };

  /// The operands of a `tile.load` or `tile.store`, in the new function.
  struct Window;

  // Emitter.cpp
  void emit(mlir::Operation *op) override;
  void emitPointwise(mlir::Operation *op);
  void emitReshape(mlir::Operation *op);
  void emitPrint(tile::PrintOp op);
  void emitObserve(tile::ObserveOp op);
  Expr index(int64_t number) { return i64(b, number); }
  /// Creates the buffer of `tile`, unless it has a destination.
  View define(mlir::Value tile);
  /// Sets one point of `result`, which `define` prepared if it is a tile.
  void assign(mlir::Value result, const Point &point, mlir::Value value);
  void fill(const View &view, mlir::Value tile);
  /// The buffer of `tile` if it is all there, or else a copy.
  View materialize(mlir::Value tile);

  // Loops.cpp
  /// Visits a tile, at most `lanes` elements at a time.
  void forEachPoint(llvm::ArrayRef<int64_t> shape, int64_t lanes,
                    llvm::function_ref<void(const Point &)> visit,
                    llvm::ArrayRef<Expr> lower = {},
                    llvm::ArrayRef<Expr> upper = {});
  /// The same with a loop's lanes, in any order. It goes down the columns of a
  /// small tile with few vectors in a row, which leaves less to do for each.
  void forEachVector(llvm::ArrayRef<int64_t> shape,
                     llvm::function_ref<void(const Point &)> visit,
                     llvm::ArrayRef<Expr> lower = {},
                     llvm::ArrayRef<Expr> upper = {});
  /// Visits a whole tile with a loop's lanes, which may span short rows.
  void forEachBox(llvm::ArrayRef<int64_t> shape,
                  llvm::function_ref<void(const Point &)> visit);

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
  Values emitRegion(mlir::Block &block) override;
  void emitWhile(mlir::scf::WhileOp loop);
  /// Counts an iteration's work, and now and then asks the runtime to go on.
  void checkIn(mlir::Operation *loop);
  /// The address of a new `i64`, which LLVM will keep in a register.
  mlir::Value createVariable(int64_t initial);
  /// One copy in a `tile.buffer`.
  View getCopy(mlir::Value buffer, mlir::Value copy);

  // Window.h, Loads.cpp and Stores.cpp
  template <typename Op> Window getWindow(Op op, mlir::Value tile);
  void emitLoad(tile::LoadOp op);
  void emitProtect(tile::ProtectOp op);
  void emitStore(tile::StoreOp op);

  // Transposes.cpp
  void emitTranspose(mlir::linalg::TransposeOp op);
  void transposeMatrix(const View &source, const View &result);

  // Gathers.cpp
  void emitGather(tile::GatherOp op);
  void emitScatter(tile::ScatterOp op);
  void gatherRows(tile::GatherOp op, const Rows &rows);
  mlir::Value gatherLanes(tile::GatherOp op, const Point &point);
  /// Visits the rows of a gather or a scatter. A vector that is
  /// contiguous in memory goes to `moveVector`, with its address and its mask,
  /// which is null if all are set. Another goes to `skipVector` if none is
  /// set, and otherwise its lanes go to `moveLane`.
  void
  forEachRun(mlir::Operation *access, const Rows &rows,
             llvm::function_ref<void(const Point &, mlir::Value, mlir::Value)>
                 moveVector,
             llvm::function_ref<void(const Point &)> moveLane,
             llvm::function_ref<void(const Point &)> skipVector);

  // Lanes.cpp
  void emitAtomic(tile::AtomicOp op);
  void emitHistogram(tile::HistogramOp op);

  // Reductions.cpp
  void emitReduce(tile::ReduceOp op);
  /// Emits `fold` for parts that threads can share, and then for their results.
  Values foldInParts(const Fold &fold);
  /// Combines the lanes that are `distance` apart, which leaves half as many.
  Values halveLanes(mlir::Region &combiner, mlir::ValueRange vectors,
                    int64_t lanes, int64_t distance);
  Values reduceLanes(mlir::Region &combiner, Values vectors, bool inOrder);
  /// Applies `combiner`, and gives results that are `lanes` wide.
  Values combine(mlir::Region &combiner, mlir::ValueRange pairs, int64_t lanes);
  static llvm::SmallVector<mlir::Type> getTypes(mlir::Region &combiner,
                                                int64_t lanes);

  // Scans.cpp
  void emitScan(tile::ScanOp op);
  void emitScanAcrossLanes(tile::ScanOp op);

  // Factors.cpp
  void callDot(mlir::Operation *op, llvm::StringRef routine);
  StridedMatrix getFactor(mlir::Value tile);
  /// The last dot that may keep a packed factor, or the outermost loop around
  /// it. Later writes need not drop any.
  static mlir::Operation *findLastKeeping(mlir::Block &body);
  /// Drops all packed factors if `op` synchronises, or writes to unknown
  /// places.
  void forgetPackedAt(mlir::Operation *op);

  // Lookahead.cpp
  /// The `i64` that this place was last given in the program, or 0.
  Expr exchange(Expr word);
  /// The bytes by which `address` has moved since it was last given.
  Expr trackAdvance(Expr address);
  /// The same, or 0 unless it moved that far the time before too.
  Expr trackSteadyAdvance(Expr address);
  /// What a scalar will probably be in the program that the thread runs next.
  Expr findInNextProgram(mlir::Value source);
  mlir::Value copyForNextProgram(mlir::Value source, mlir::IRMapping &copies,
                                 int depth);

  // Matmul.cpp
  void emitMatmul(mlir::Operation *op);

  Machine machine;
  /// Of tiles, and of the results of `tile.buffer`.
  llvm::DenseMap<mlir::Value, View> views;
  /// The load's buffer, for the tile that its fallback yields.
  llvm::DenseMap<mlir::Value, View> destinations;
  /// Where the runtime's dots find a tile that is not simply in its buffer.
  llvm::DenseMap<mlir::Value, StridedMatrix> factors;
  /// From `findLastKeeping`, until that has been emitted.
  mlir::Operation *lastKeeping = nullptr;
  /// How many `Sites` the dots have taken.
  int64_t sites = 0;
  /// The `WindowRecord` of each load, and the iterations of each waiting loop.
  llvm::DenseMap<mlir::Operation *, mlir::Value> records, iterations;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Value>, mlir::Value> copies;
  Values programIds;
  /// The source value of that along which a thread takes its programs.
  mlir::Value firstProgramId;
  mlir::Block *entry = nullptr;
  /// The address of the work that is left until the next `checkIn`.
  mlir::Value workLeft;
};

/// The work that is worth handing to another thread, and how many times that a
/// loop must have to be shared.
constexpr int64_t kElementsInPart = 16384, kLeastParts = 4;
/// Marks the loop of `index`. Its body may have no buffer or variable of its
/// own.
void markShared(mlir::Value index, int64_t leastIterations);
/// The same for the outermost loop around `point`, if the tile of `shape` is
/// large. Each of its elements costs as much as `weight` plain ones.
void markShared(const Point &point, llvm::ArrayRef<int64_t> shape,
                int64_t weight = 1);

void remarkLaneByLane(mlir::Operation *access);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_EMIT_EMITTER_H
