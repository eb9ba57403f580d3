#include "flagtree/Dialect/TT/Barriers.h"

#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;

static constexpr StringLiteral kDialects[] = {"gpu", "ttg"};
static constexpr StringLiteral kScope = "scope";

static ParseResult parseBarrier(OpAsmParser &parser, OperationState &state) {
  if (state.name.getDialectNamespace() == "gpu")
    return success();
  StringRef scope;
  if (parser.parseKeyword(&scope))
    return failure();
  state.addAttribute(kScope, parser.getBuilder().getStringAttr(scope));
  return success();
}

static void printBarrier(Operation *op, OpAsmPrinter &printer, StringRef) {
  printer << op->getName();
  if (auto scope = op->getAttrOfType<StringAttr>(kScope))
    printer << ' ' << scope.getValue();
}

static LogicalResult verifyBarrier(Operation *op) {
  return success(succeeded(OpTrait::impl::verifyZeroResults(op)) &&
                 succeeded(OpTrait::impl::verifyZeroOperands(op)) &&
                 succeeded(OpTrait::impl::verifyZeroRegions(op)) &&
                 succeeded(OpTrait::impl::verifyZeroSuccessors(op)));
}

bool flagtree::tt::isBarrier(Operation *op) {
  return llvm::is_contained(kDialects, op->getName().getDialectNamespace());
}

void flagtree::tt::registerBarrierDialects(DialectRegistry &registry) {
  for (StringRef name : kDialects)
    registry.insertDynamic(name, [](MLIRContext *, DynamicDialect *dialect) {
      dialect->registerDynamicOp(DynamicOpDefinition::get(
          "barrier", dialect, verifyBarrier,
          [](Operation *) { return success(); }, parseBarrier, printBarrier));
    });
}
