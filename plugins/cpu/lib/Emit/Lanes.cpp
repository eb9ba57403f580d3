// Atomics and histograms, done one lane at a time.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {

/// Swaps in `update(old)` until no other thread came between, and returns
/// `old`. Without `update` it only reads.
static Value updateAtomically(Builder &b, Value pointer, Type element,
                              function_ref<Value(Value)> update) {
  using LLVM::AtomicOrdering;
  int64_t bytes = getElementBytes(element);
  Type bits = b.getIntegerType(8 * bytes), own = getBitsType(element);
  auto decode = [&](Value stored) {
    return Expr(b, stored).to(own).bitcast(element);
  };
  auto first = LLVM::LoadOp::create(b, bits, pointer, bytes);
  first.setOrdering(AtomicOrdering::seq_cst);
  if (!update)
    return decode(first);
  auto loop =
      scf::WhileOp::create(b, bits, first.getResult(), nullptr, nullptr);
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(loop.getBeforeBody());
    Value expected = loop.getBeforeArguments()[0];
    Value desired = Expr(b, update(decode(expected))).bits().unsignedTo(bits);
    Value outcome = LLVM::AtomicCmpXchgOp::create(b, pointer, expected, desired,
                                                  AtomicOrdering::seq_cst,
                                                  AtomicOrdering::seq_cst);
    Value found =
        LLVM::ExtractValueOp::create(b, outcome, ArrayRef<int64_t>{0});
    scf::ConditionOp::create(b, Expr(b, found) != expected, found);
    b.setInsertionPointToEnd(loop.getAfterBody());
    scf::YieldOp::create(b, loop.getAfterArguments());
  }
  return decode(loop.getResult(0));
}

void Emitter::emitAtomic(tile::AtomicOp op) {
  remarkLaneByLane(op);
  if (isTile(op))
    define(op);
  Type element = getElementTypeOrSelf(op.getType());
  forEachPoint(getShape(op), 1, [&](const Point &point) {
    Elements elements(*this);
    auto update = [&] {
      Values arguments(1);
      for (Value input : op.getInputs())
        arguments.push_back(elements.at(input, point));
      Value pointer = toPointer(b, elements.at(op.getAddresses(), point));
      if (op.getInputs().empty() &&
          op.getUpdate().front().without_terminator().empty() &&
          op.getUpdate().getArgument(0).hasOneUse())
        return Values{updateAtomically(b, pointer, element, nullptr)};
      return Values{updateAtomically(b, pointer, element, [&](Value old) {
        arguments.front() = old;
        return applyRegion(op.getUpdate(), arguments)[0];
      })};
    };
    assign(op, point,
           createIf(b, elements.at(op.getMask(), point), element, update,
                    [&] { return Values{Expr::constant(b, element, 0)}; })[0]);
  });
}

void Emitter::emitHistogram(tile::HistogramOp op) {
  View counts = define(op);
  Expr zero = Expr::constant(b, counts.type.getElementType(), 0);
  forEachPoint(getShape(op), machine.loopLanes(),
               [&](const Point &point) { counts.write(b, point, zero); });
  forEachPoint(getShape(op.getInput()), 1, [&](const Point &point) {
    Elements elements(*this);
    Expr value =
        Expr(b, elements.at(op.getInput(), point)).unsignedTo(b.getI64Type());
    Point bin({value}, -1, 1);
    createIf(b,
             value.unsignedLess(counts.type.getNumElements()) &
                 elements.at(op.getMask(), point),
             [&] { counts.write(b, bin, Expr(b, counts.read(b, bin)) + 1); });
  });
}

} // namespace flagtree::cpu
