#ifndef FLAGTREE_TRANSFORMS_TILEEMITTER_H
#define FLAGTREE_TRANSFORMS_TILEEMITTER_H

#include "flagtree/Support/Builders.h"

#include "mlir/IR/IRMapping.h"

namespace flagtree {

/// The base of a class that writes a planned kernel again in other operations.
/// *Source* values belong to the tile IR, and all others to the new kernel.
class TileEmitter {
public:
  explicit TileEmitter(Builder &b) : b(b) {}
  virtual ~TileEmitter() = default;

  Expr scalar(mlir::Value source) const { return {b, scalars.lookup(source)}; }
  Values getScalars(mlir::ValueRange sources) const;

  virtual void emit(mlir::Operation *op) = 0;
  /// Emits all of `block` but its terminator.
  void emitBlock(mlir::Block &block);
  /// Also returns what the terminator passes on.
  virtual Values emitRegion(mlir::Block &block);
  /// Copies an `scf.for`, an `scf.while` or an `scf.if`, and returns the copy.
  mlir::Operation *emitControlFlow(mlir::Operation *op);

  Builder &b;
  mlir::IRMapping scalars;
  /// Whether an error has been reported. The new kernel is then thrown away.
  bool isRefused = false;

protected:
  /// These three say how a value crosses between regions. A tile that the plan
  /// keeps as a value is left out, unless they are overridden.
  virtual mlir::Type getCarriedType(mlir::Value source);
  virtual mlir::Value send(mlir::OpOperand &source);
  virtual void receive(mlir::Value source, mlir::Value carried);

private:
  Values sendOperands(mlir::Operation *op);
};

} // namespace flagtree

#endif // FLAGTREE_TRANSFORMS_TILEEMITTER_H
