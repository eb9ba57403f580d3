// Operations with effects. Loads and stores that reach here have no structure
// that the access analysis could find, and take the general path.

#include "Converters.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;
using namespace flagtree;

Value flagtree::getMaskOrTrue(ImplicitLocOpBuilder &b, Value mask,
                              Value masked) {
  return mask ? mask
              : Expr::constant(b, tt::getMaskType(masked.getType()), true);
}

static Value convertLoad(ImplicitLocOpBuilder &b, tt::LoadOp load) {
  // Inductor counts on zero in the masked-off lanes of a load without `other`.
  Value other =
      load.getOther() ? load.getOther() : Expr::constant(b, load.getType(), 0);
  return tile::GatherOp::create(b, load.getType(), load.getPtr(),
                                getMaskOrTrue(b, load.getMask(), other), other,
                                load.getIsVolatile());
}

static Value combine(tt::AtomicKind kind, Expr old, Value input) {
  using Kind = tt::AtomicKind;
  switch (kind) {
  case Kind::AND:
    return old & input;
  case Kind::OR:
    return old | input;
  case Kind::XOR:
    return old ^ input;
  case Kind::ADD:
  case Kind::FADD:
    return old + input;
  case Kind::MAX:
    return old.max(input);
  case Kind::MIN:
    return old.min(input);
  case Kind::UMAX:
    return old.unsignedLess(input).select(input, old);
  case Kind::UMIN:
    return old.unsignedLess(input).select(old, input);
  case Kind::EXCH:
    return input;
  }
  llvm_unreachable("every kind is handled");
}

static Value convertUpdate(ImplicitLocOpBuilder &b, Value addresses, Value mask,
                           Value value, tt::AtomicKind kind) {
  return createAtomic(b, value.getType(), addresses,
                      getMaskOrTrue(b, mask, addresses), value,
                      [&](Expr old, ValueRange inputs) {
                        return combine(kind, old, inputs[0]);
                      });
}

static Value convertCompareAndSwap(ImplicitLocOpBuilder &b,
                                   tt::AtomicCASOp op) {
  return createAtomic(
      b, op.getType(), op.getPtr(), getMaskOrTrue(b, Value(), op.getPtr()),
      {op.getExpected(), op.getValue()}, [](Expr old, ValueRange inputs) {
        return (old.bits() == old.like(inputs[0]).bits())
            .select(inputs[1], old);
      });
}

/// Whether every element of `conditions` holds.
static Value all(ImplicitLocOpBuilder &b, Value conditions) {
  if (!isTile(conditions))
    return conditions;
  Value flat =
      reshape(b, conditions, ShapedType::getNumElements(getShape(conditions)));
  return createReduce(b, b.getI1Type(), flat, 0,
                      [](Expr x, Value y) { return x & y; });
}

static Value loadAtomically(ImplicitLocOpBuilder &b, Type type, Value addresses,
                            Value mask) {
  return createAtomic(b, type, addresses, getMaskOrTrue(b, mask, addresses), {},
                      [](Expr old, ValueRange) { return old; });
}

/// Loads the lanes that have not matched yet, until all have or the time is up.
static Value convertPoll(ImplicitLocOpBuilder &b, tt::AtomicPollOp poll) {
  Type type = poll.getType();
  Value start =
      poll.getTimeout() ? tile::ClockOp::create(b, b.getI64Type()) : Value();
  Value none = Expr::constant(b, type, false);
  auto loop = scf::WhileOp::create(b, type, none, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(loop.getBeforeBody());
  Expr matched(b, loop.getBeforeArguments()[0]),
      expected(b, poll.getExpected());
  matched = matched | (expected == loadAtomically(b, expected.getType(),
                                                  poll.getPtr(), !matched));
  Expr waits = !Expr(b, all(b, matched));
  if (start)
    waits = waits & (Expr(b, tile::ClockOp::create(b, b.getI64Type())) - start)
                        .unsignedLess(poll.getTimeout());
  scf::ConditionOp::create(b, waits, Value(matched));
  b.setInsertionPointToEnd(loop.getAfterBody());
  scf::YieldOp::create(b, loop.getAfterArguments());
  return loop.getResult(0);
}

static void convertPrint(ImplicitLocOpBuilder &b, tt::PrintOp print) {
  if (print.getArgs().empty())
    tile::PrintOp::create(b, print.getPrefix(), Value());
  for (auto [index, argument, isSigned] :
       llvm::enumerate(print.getArgs(), print.getIsSigned())) {
    std::string prefix = print.getPrefix().str();
    if (print.getArgs().size() > 1)
      prefix += "(operand " + std::to_string(index) + ") ";
    Expr value(b, argument);
    tile::PrintOp::create(b, prefix, print.getHex() ? value.bits() : value,
                          isSigned != 0, print.getHex());
  }
}

Converted flagtree::convertEffect(ImplicitLocOpBuilder &b, Operation *op) {
  return OpSwitch(op)
      .Case([&](tt::LoadOp load) { return Values{convertLoad(b, load)}; })
      .Case([&](tt::StoreOp store) {
        tile::ScatterOp::create(
            b, store.getPtr(),
            getMaskOrTrue(b, store.getMask(), store.getPtr()),
            store.getValue());
        return Values();
      })
      .Case([&](tt::AtomicRMWOp rmw) {
        return Values{convertUpdate(b, rmw.getPtr(), rmw.getMask(),
                                    rmw.getValue(), rmw.getAtomicRmwOp())};
      })
      .Case([&](tt::AtomicStoreOp store) {
        convertUpdate(b, store.getPtr(), store.getMask(), store.getValue(),
                      tt::AtomicKind::EXCH);
        return Values();
      })
      .Case([&](tt::AtomicLoadOp load) {
        return Values{
            loadAtomically(b, load.getType(), load.getPtr(), load.getMask())};
      })
      .Case([&](tt::AtomicPollOp poll) { return Values{convertPoll(b, poll)}; })
      .Case([&](tt::AtomicCASOp cas) {
        return Values{convertCompareAndSwap(b, cas)};
      })
      .Case([&](tt::AssertOp check) {
        cf::AssertOp::create(
            b, all(b, check.getCondition()),
            describeLocation(op->getLoc()) +
                ": device assertion failed: " + check.getMessage().str());
        return Values();
      })
      .Case([&](tt::PrintOp print) {
        convertPrint(b, print);
        return Values();
      })
      .Default(std::nullopt);
}
