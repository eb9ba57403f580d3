#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace flagtree;
using namespace flagtree::tile;

#include "flagtree/Dialect/Tile/TileDialect.cpp.inc"
#define GET_OP_CLASSES
#include "flagtree/Dialect/Tile/TileOps.cpp.inc"

void TileDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "flagtree/Dialect/Tile/TileOps.cpp.inc"
      >();
}

void tile::registerTileIRDialects(DialectRegistry &registry) {
  registry.insert<TileDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, linalg::LinalgDialect, math::MathDialect,
                  scf::SCFDialect, tensor::TensorDialect>();
  func::registerInlinerExtension(registry);
}

template <typename Op>
static LogicalResult verifyWindow(Op op, Value tile, TypeRange fallbackTakes) {
  if (op.getStrides().size() != getShape(tile).size())
    return op.emitOpError("requires a stride and bounds for each dimension");
  if (op.getFallback().empty()) {
    if (!matchPattern(op.getGuard(), m_One()))
      return op.emitOpError("requires a fallback unless its guard is true");
    return success();
  }
  Block &block = op.getFallback().front();
  if (!block.mightHaveTerminator() ||
      !llvm::equal(block.getArgumentTypes(), fallbackTakes) ||
      !llvm::equal(block.back().getOperandTypes(), op->getResultTypes()))
    return op.emitOpError("requires a fallback for the same tile");
  return success();
}

LogicalResult LoadOp::verify() { return verifyWindow(*this, getResult(), {}); }

LogicalResult StoreOp::verify() {
  return verifyWindow(*this, getValue(), getValue().getType());
}

void GatherOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  if (getIsVolatile())
    effects.emplace_back(MemoryEffects::Write::get());
}
