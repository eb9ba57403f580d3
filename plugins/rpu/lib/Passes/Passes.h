#ifndef FLAGTREE_RPU_PASSES_PASSES_H
#define FLAGTREE_RPU_PASSES_PASSES_H

#include "Dialect/Layer0.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace flagtree::rpu {

#define GEN_PASS_DECL
#include "Passes.h.inc"

/// On a sum, or a conversion to a float: the power of two that multiplies its
/// result before that is rounded.
constexpr llvm::StringLiteral kScaleAttr = "rpu.scale";

inline int getScale(mlir::Operation *op) {
  auto scale = op->getAttrOfType<mlir::IntegerAttr>(kScaleAttr);
  return scale ? scale.getInt() : 0;
}

/// Whether `op` is a reduction or a scan that only adds floats.
inline bool isFloatSum(mlir::Operation *op) {
  return mlir::isa_and_present<tile::ReduceOp, tile::ScanOp>(op) &&
         mlir::isa_and_present<mlir::arith::AddFOp>(
             getOnlyOperation(op->getRegion(0).front()));
}

inline Expr f16(Builder &b, double number) {
  return Expr::constant(b, b.getF16Type(), number);
}

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_PASSES_PASSES_H
