#include "Converters.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_CONVERTTOTILES
#include "flagtree/Lowering/Passes.h.inc"

static void passGridAsArguments(func::FuncOp kernel) {
  unsigned sizes = kernel.getNumArguments(), ids = sizes + tile::kGridRank;
  Type i32 = IntegerType::get(kernel.getContext(), 32);
  for (unsigned i = 0; i < tile::kGridArguments; ++i)
    (void)kernel.insertArgument(sizes + i, i32, {}, kernel.getLoc());
  kernel.walk([&](Operation *op) {
    if (auto size = dyn_cast<tt::NumProgramsOp>(op))
      replaceOp(op, kernel.getArgument(sizes + unsigned(size.getAxis())));
    else if (auto id = dyn_cast<tt::ProgramIdOp>(op))
      replaceOp(op, kernel.getArgument(ids + unsigned(id.getAxis())));
  });
}

/// Afterwards `tt.addptr` is a plain addition of byte addresses.
static void turnPointersIntoAddresses(func::FuncOp kernel) {
  Type i64 = IntegerType::get(kernel.getContext(), 64);
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes()))
    if (auto pointer = dyn_cast<tt::PointerType>(type)) {
      Type pointee = pointer.getPointee();
      kernel.setArgAttr(index, tile::kPointeeAttr,
                        TypeAttr::get(pointee.isIntOrFloat() ? pointee : i64));
    }
  rewriteEach<tt::AddPtrOp>(kernel, [&](auto &b, tt::AddPtrOp add) {
    add.getOffsetMutable().set(Expr(b, add.getOffset()).to(i64) *
                               tt::getPointeeBytes(add.getType()));
  });
  retypeElements(kernel, [&](Type element) {
    return isa<tt::PointerType>(element) ? i64 : element;
  });
}

static bool isTileIR(Operation *op) {
  if (isa<arith::ArithDialect, math::MathDialect, scf::SCFDialect,
          tile::TileDialect>(op->getDialect()))
    return true;
  // These go together with the operation that holds them.
  return isa<func::FuncOp, func::ReturnOp, tt::ReduceReturnOp, tt::ScanReturnOp,
             tt::MapReturnOp>(op);
}

static LogicalResult refuse(Operation *op) {
  if (isa<tt::InlineAsmOp>(op))
    return op->emitError("tl.inline_asm_elementwise is not supported: its "
                         "assembly is written for another chip");
  if (auto call = dyn_cast<tt::ExternOp>(op))
    return op->emitError("the external function '")
           << call.getSymbol() << "' is not part of libdevice";
  if (auto call = dyn_cast<func::CallOp>(op))
    return op->emitError("the recursive call to '")
           << call.getCallee() << "' is not supported";
  return op->emitOpError("is not supported on this backend");
}

static LogicalResult convert(ImplicitLocOpBuilder &b, Operation *op) {
  for (auto converter : {convertElementwise, convertShape, convertEffect,
                         convertReduction, convertLibdevice}) {
    if (Converted results = converter(b, op)) {
      replaceOp(op, *results);
      return success();
    }
  }
  return refuse(op);
}

namespace {
struct ConvertToTiles : impl::ConvertToTilesBase<ConvertToTiles> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!kernel.getBody().hasOneBlock() || kernel.getNumResults() != 0) {
      kernel.emitError("a kernel must have structured control flow and "
                       "return nothing");
      return signalPassFailure();
    }
    passGridAsArguments(kernel);
    turnPointersIntoAddresses(kernel);
    bool refused = false;
    rewriteEach(kernel, [&](ImplicitLocOpBuilder &b, Operation *op) {
      if (!refused && !isTileIR(op))
        refused = failed(convert(b, op));
    });
    if (refused)
      signalPassFailure();
  }
};
} // namespace
} // namespace flagtree
