#include "Passes/Passes.h"
#include "Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_SHARELOOPS
#include "Passes.h.inc"

/// Defines a `LoopFunction` with a copy of `loop`. Its context is a `record` of
/// the values `captured`, which are all that `loop` uses but for `constants`.
static LLVM::LLVMFuncOp outline(scf::ForOp loop, Type record,
                                ValueRange captured, ValueRange constants) {
  Builder b(loop.getLoc(), loop.getContext());
  Type word = b.getI64Type();
  auto function = LLVM::LLVMFuncOp::create(
      b, "loop",
      LLVM::LLVMFunctionType::get(
          LLVM::LLVMVoidType::get(b.getContext()),
          {LLVM::LLVMPointerType::get(b.getContext()), word, word}),
      LLVM::Linkage::Internal);
  b.setInsertionPointToStart(function.addEntryBlock(b));
  IRMapping inside;
  Value context = LLVM::LoadOp::create(b, record, function.getArgument(0));
  for (auto [place, value] : llvm::enumerate(captured))
    inside.map(value, LLVM::ExtractValueOp::create(b, context, int64_t(place)));
  for (Value constant : constants)
    b.clone(*constant.getDefiningOp(), inside);
  Expr lower(b, inside.lookup(loop.getLowerBound()));
  Value step = inside.lookup(loop.getStep()),
        first = Expr(b, function.getArgument(1)) * step + lower,
        end = Expr(b, function.getArgument(2)) * step + lower;
  auto copy = cast<scf::ForOp>(b.clone(*loop, inside));
  copy.setLowerBound(first);
  copy.setUpperBound(end);
  LLVM::ReturnOp::create(b, ValueRange());
  return function;
}

static void share(Builder &b, SymbolTable &symbols, scf::ForOp loop,
                  int64_t least) {
  // Both may end the program, which only its own thread can do.
  if (holdsAny(loop, llvm::IsaPred<func::CallOp, cf::AssertOp>))
    return;
  SetVector<Value> used;
  used.insert_range(Values{loop.getLowerBound(), loop.getStep()});
  getUsedValuesDefinedAbove(loop.getRegion(), used);
  Values captured, constants;
  for (Value value : used)
    (matchPattern(value, m_Constant()) ? constants : captured).push_back(value);
  SmallVector<Type> types(ValueRange(captured).getTypes());
  if (!llvm::all_of(types, LLVM::isCompatibleType))
    return;
  Type record = LLVM::LLVMStructType::getLiteral(b.getContext(), types),
       pointer = LLVM::LLVMPointerType::get(b.getContext());
  LLVM::LLVMFuncOp function = outline(loop, record, captured, constants);
  symbols.insert(function);

  b.setInsertionPointToStart(&loop->getParentOfType<func::FuncOp>().front());
  Value room = LLVM::AllocaOp::create(b, pointer, record, i64(b, 1));
  b.setInsertionPoint(loop);
  Value context = LLVM::PoisonOp::create(b, record);
  for (auto [place, value] : llvm::enumerate(captured))
    context = LLVM::InsertValueOp::create(b, context, value, int64_t(place));
  LLVM::StoreOp::create(b, context, room);
  Expr step(b, loop.getStep()), iterations = (Expr(b, loop.getUpperBound()) -
                                              loop.getLowerBound() + step - 1) /
                                             step;
  callRuntime(b, "share_loop",
              {LLVM::AddressOfOp::create(b, function), room, iterations,
               i64(b, least)});
  loop.erase();
}

namespace {
struct ShareLoops : impl::ShareLoopsBase<ShareLoops> {
  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation().walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
      if (!loop->hasAttr(kSharedAttr))
        return WalkResult::advance();
      loops.push_back(loop);
      return WalkResult::skip();
    });
    SymbolTable symbols(getOperation());
    for (scf::ForOp loop : loops) {
      Builder b(loop.getLoc(), loop);
      share(b, symbols, loop,
            cast<IntegerAttr>(loop->removeAttr(kSharedAttr)).getInt());
    }
  }
};
} // namespace
} // namespace flagtree::cpu
