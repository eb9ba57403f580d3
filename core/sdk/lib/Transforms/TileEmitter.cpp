#include "flagtree/Transforms/TileEmitter.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {

Values TileEmitter::getScalars(ValueRange sources) const {
  return llvm::map_to_vector(
      sources, [&](Value source) { return scalars.lookup(source); });
}

void TileEmitter::emitBlock(Block &block) {
  Location outer = b.getLoc();
  for (Operation &op : block.without_terminator()) {
    b.setLoc(op.getLoc());
    emit(&op);
  }
  b.setLoc(outer);
}

Values TileEmitter::emitRegion(Block &block) {
  emitBlock(block);
  return sendOperands(block.getTerminator());
}

Type TileEmitter::getCarriedType(Value source) {
  return isTile(source) ? Type() : source.getType();
}

Value TileEmitter::send(OpOperand &source) {
  return isTile(source.get()) ? Value() : scalar(source.get());
}

void TileEmitter::receive(Value source, Value carried) {
  scalars.map(source, carried);
}

Values TileEmitter::sendOperands(Operation *op) {
  Values carried;
  for (OpOperand &source : op->getOpOperands())
    if (Value value = send(source))
      carried.push_back(value);
  return carried;
}

Operation *TileEmitter::emitControlFlow(Operation *op) {
  OperationState state(op->getLoc(), op->getName(), sendOperands(op), {},
                       op->getAttrDictionary().getValue());
  Values results;
  for (Value result : op->getResults()) {
    if (Type type = getCarriedType(result)) {
      state.addTypes(type);
      results.push_back(result);
    }
  }
  for (size_t i = 0; i < op->getNumRegions(); ++i)
    state.addRegion();
  Operation *copy = b.create(state);
  copy->setDiscardableAttrs(ArrayRef<NamedAttribute>());

  for (auto [source, region] :
       llvm::zip_equal(op->getRegions(), copy->getRegions())) {
    if (source.empty())
      continue;
    OpBuilder::InsertionGuard guard(b);
    Block *block = b.createBlock(&region);
    for (Value argument : source.getArguments())
      if (Type type = getCarriedType(argument))
        receive(argument, block->addArgument(type, argument.getLoc()));
    Values passed = emitRegion(source.front());
    b.create(b.getLoc(), source.front().back().getName().getIdentifier(),
             passed);
  }
  for (auto [source, carried] : llvm::zip_equal(results, copy->getResults()))
    receive(source, carried);
  return copy;
}

} // namespace flagtree
