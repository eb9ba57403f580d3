#include "Passes/Builders.h"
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

static void fillBlock(Builder &b, Block &block, function_ref<Values()> body) {
  OpBuilder::InsertionGuard guard(b);
  block.clear();
  b.setInsertionPointToEnd(&block);
  scf::YieldOp::create(b, body());
}

Values createIf(Builder &b, Value condition, TypeRange types,
                function_ref<Values()> ifTrue, function_ref<Values()> ifFalse) {
  if (std::optional<int64_t> known = Expr(b, condition).getConstant())
    return *known ? ifTrue() : ifFalse();
  auto branch = scf::IfOp::create(b, types, condition, /*withElseRegion=*/true);
  fillBlock(b, *branch.thenBlock(), ifTrue);
  fillBlock(b, *branch.elseBlock(), ifFalse);
  return branch.getResults();
}

void createIf(Builder &b, Value condition, function_ref<void()> body) {
  createIf(
      b, condition, {},
      [&] {
        body();
        return Values();
      },
      [] { return Values(); });
}

Values createLoop(Expr lower, Expr upper, int64_t step, ValueRange initial,
                  function_ref<Values(Expr, ValueRange)> body) {
  Builder &b = lower.getBuilder();
  if (lower.getConstant() && upper.getConstant() == *lower.getConstant() + step)
    return body(lower, initial);
  auto loop = scf::ForOp::create(b, lower, upper, lower.like(step), initial);
  fillBlock(b, *loop.getBody(), [&] {
    return body({b, loop.getInductionVar()}, loop.getRegionIterArgs());
  });
  return loop.getResults();
}

void createLoop(Expr lower, Expr upper, int64_t step,
                function_ref<void(Expr)> body) {
  createLoop(lower, upper, step, {}, [&](Expr index, ValueRange) {
    body(index);
    return Values();
  });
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
  Block *globals = getModule(b).getBody();
  std::string name = "text" + std::to_string(globals->getOperations().size());
  return LLVM::createGlobalString(b.getLoc(), b, name, text.str() + '\0',
                                  LLVM::Linkage::Private);
}

} // namespace flagtree::cpu
