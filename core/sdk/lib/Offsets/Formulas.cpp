#include "Formulas.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree {

static constexpr unsigned kMaxDepth = 256;

int64_t Formulas::add(StringRef kind, ArrayRef<int64_t> numbers) {
  SmallVector<Attribute> parts{b.getStringAttr(kind)};
  llvm::append_range(parts, b.getI64ArrayAttr(numbers));
  formulas.push_back(b.getArrayAttr(parts));
  return formulas.size() - 1;
}

int64_t Formulas::addRange(Value value, unsigned spareBits) {
  unsigned bits = getElementBits(value.getType());
  if (bits < 32)
    return add("range", {llvm::minIntN(bits), int64_t(llvm::maxUIntN(bits))});
  bits -= spareBits;
  return add("range", {llvm::minIntN(bits), llvm::maxIntN(bits)});
}

int64_t Formulas::describe(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (depth == kMaxDepth)
    return addRange(value, 0);
  ++depth;
  auto argument = dyn_cast<BlockArgument>(value);
  int64_t index =
      argument ? deriveArgument(argument) : deriveResult(cast<OpResult>(value));
  --depth;
  return known[value] = index;
}

int64_t Formulas::deriveArgument(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  if (argument.getOwner() == &kernel.front())
    if (auto place = kernel.getArgAttrOfType<IntegerAttr>(
            argument.getArgNumber(), kArgumentAttr))
      return add("argument", place.getInt());
  // This also ends a cycle through the argument.
  int64_t anything = known[argument] = addRange(argument, 0);
  auto loop = dyn_cast<scf::ForOp>(owner);
  if (!loop)
    return anything;
  int64_t lower = describe(loop.getLowerBound()),
          upper = describe(loop.getUpperBound()),
          step = describe(loop.getStep());
  if (argument == loop.getInductionVar())
    return add("index", {lower, upper, step});
  auto next =
      loop.getTiedLoopYieldedValue(argument)->get().getDefiningOp<AddIOp>();
  if (!next || !llvm::is_contained(next->getOperands(), argument))
    return anything;
  int64_t advance = describe(next->getOperand(next.getLhs() == argument)),
          first = describe(loop.getTiedLoopInit(argument)->get());
  return add("add",
             {first, add("multiply",
                         {add("iteration", {lower, upper, step}), advance})});
}

int64_t Formulas::deriveResult(OpResult result) {
  Operation *op = result.getOwner();
  auto apply = [&](StringRef kind, ValueRange operands) {
    return add(kind, llvm::map_to_vector(
                         operands, [&](Value each) { return describe(each); }));
  };
  if (APInt number; matchPattern(result, m_ConstantInt(&number)))
    return add("range", {number.getSExtValue(), number.getSExtValue()});
  if (movesElements(op) || isa<ExtSIOp>(op))
    return describe(op->getOperand(0));
  StringRef kind = TypeSwitch<Operation *, StringRef>(op)
                       .Case([](AddIOp) { return "add"; })
                       .Case([](SubIOp) { return "subtract"; })
                       .Case([](MulIOp) { return "multiply"; })
                       .Case([](DivSIOp) { return "divide"; })
                       .Case([](RemSIOp) { return "remainder"; })
                       .Case([](ShLIOp) { return "shift left"; })
                       .Case([](ShRSIOp) { return "shift right"; })
                       .Case([](AndIOp) { return "and"; })
                       .Case([](MinSIOp) { return "min"; })
                       .Case([](MaxSIOp) { return "max"; })
                       .Default([](Operation *) { return ""; });
  if (!kind.empty())
    return apply(kind, op->getOperands());
  unsigned index = result.getResultNumber();
  return TypeSwitch<Operation *, int64_t>(op)
      .Case([&](tt::MakeRangeOp range) {
        return add("range",
                   {int32_t(range.getStart()), int32_t(range.getEnd()) - 1});
      })
      .Case([&](tt::ProgramIdOp id) {
        return add("program", int64_t(id.getAxis()));
      })
      .Case([&](tt::NumProgramsOp count) {
        return add("programs", int64_t(count.getAxis()));
      })
      .Case([&](SelectOp) {
        return apply("either", op->getOperands().drop_front());
      })
      .Case([&](scf::IfOp branch) {
        return apply("either", {branch.thenYield().getOperand(index),
                                branch.elseYield().getOperand(index)});
      })
      .Case([&](scf::ForOp loop) {
        return apply("either", {loop.getInitArgs()[index],
                                loop.getYieldedValues()[index]});
      })
      .Case([&](TruncIOp) {
        return add("clamp", {describe(op->getOperand(0)), addRange(result, 1)});
      })
      // A loaded index plus a lane is fine. Times a stride, it may not be.
      .Default([&](Operation *) { return addRange(result, 1); });
}

} // namespace flagtree
