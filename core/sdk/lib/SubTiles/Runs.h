// The general path for accesses. Along a row, addresses and masks are linear in
// pieces: `%`, `//`, comparisons and overflow only start a new piece. Following
// them on the scalar unit turns an access into one block copy for each *run*.

#ifndef FLAGTREE_SUBTILES_RUNS_H
#define FLAGTREE_SUBTILES_RUNS_H

#include "flagtree/SubTiles/Costs.h"
#include "flagtree/SubTiles/Tensors.h"

#include <map>

namespace flagtree {

/// An element of a tile, and what each further step along the run adds to it.
struct Lane {
  mlir::Value value;
  /// Null where it is zero.
  mlir::Value slope = {};
};

/// Evaluates tiles of the source kernel at the start of one run.
class RunTracer {
public:
  /// Gives an element of a tile that cannot be traced, or a scalar.
  using Read = llvm::function_ref<mlir::Value(mlir::Value, mlir::ValueRange)>;

  /// The run has at most `longest` elements.
  RunTracer(Builder &b, Read read, Expr longest)
      : b(b), read(read), steps(longest - 1) {}

  /// The run goes along `dim`, or nowhere if that is -1.
  Lane trace(mlir::Value tile, mlir::ValueRange indices, int dim);

  /// For how many elements every traced lane holds. At least 1.
  Expr getLength() const { return steps + 1; }

  /// Whether something was not linear in pieces, so that no slope is valid.
  bool isIrregular() const { return irregular; }

private:
  /// A lane as `i64` that does not wrap within the run.
  struct Line {
    Expr start, slope;
  };

  std::optional<Lane> traceOperation(mlir::Value tile, mlir::ValueRange indices,
                                     int dim);
  Lane traceRange(mlir::Block &body, mlir::ValueRange indices, int dim);
  Lane apply(mlir::Value result, llvm::ArrayRef<Lane> operands);
  std::optional<mlir::Value>
  getSlope(mlir::Operation *op, llvm::ArrayRef<Lane> operands, Expr value);

  /// Ends the run before a line has risen by more than `up`, or fallen by more
  /// than `down`. Both are unsigned.
  void limit(Expr slope, Expr up, Expr down);
  Line widen(Lane lane, bool isSigned);
  /// Ends the run before the outcome of `lhs < rhs`, or `<=`, changes.
  void keepOrder(Lane lhs, Lane rhs, bool isSigned, bool isStrict);
  /// Ends the run before `lane` passes a multiple of `divisor`.
  void keepQuotient(Lane lane, Expr divisor, bool isSigned);

  Builder &b;
  Read read;
  Expr steps;
  bool irregular = false;
  unsigned depth = 0;
  std::map<llvm::SmallVector<const void *>, Lane> known;
};

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_RUNS_H
