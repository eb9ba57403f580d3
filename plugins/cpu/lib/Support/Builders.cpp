#include "Support/Builders.h"
#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::cpu {

int64_t getLanes(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

Type getLanesType(Type element, int64_t lanes) {
  return lanes == 1 ? element : VectorType::get(lanes, element);
}

Value spread(Builder &b, Value value, int64_t lanes) {
  if (getLanes(value) == lanes)
    return value;
  return b.createOrFold<vector::BroadcastOp>(
      VectorType::get(lanes, value.getType()), value);
}

Expr hide(Expr integer) {
  Builder &b = integer.getBuilder();
  return {b, LLVM::InlineAsmOp::create(
                 b, integer.getType(), Value(integer), "", "=r,0",
                 /*has_side_effects=*/false, /*is_align_stack=*/false,
                 LLVM::TailCallKind::None, nullptr, nullptr)
                 .getRes()};
}

static ModuleOp getModule(Builder &b) {
  return b.getBlock()->getParentOp()->getParentOfType<ModuleOp>();
}

Value callRuntime(Builder &b, const Twine &name, ValueRange arguments,
                  Type result) {
  ModuleOp module = getModule(b);
  std::string symbol = ("flagtree_" + name).str();
  auto type = LLVM::LLVMFunctionType::get(
      result ? result : LLVM::LLVMVoidType::get(b.getContext()),
      SmallVector<Type>(arguments.getTypes()));
  if (!module.lookupSymbol(symbol)) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(module.getBody());
    LLVM::LLVMFuncOp::create(b, symbol, type);
  }
  return LLVM::CallOp::create(b, type, symbol, arguments).getResult();
}

Value createString(Builder &b, StringRef text) {
  ModuleOp module = getModule(b);
  unsigned number = module.getBody()->getOperations().size();
  auto name = SymbolTable::generateSymbolName<16>(
      "text",
      [&](StringRef taken) { return module.lookupSymbol(taken) != nullptr; },
      number);
  return LLVM::createGlobalString(b.getLoc(), b, name, text.str() + '\0',
                                  LLVM::Linkage::Private);
}

} // namespace flagtree::cpu
