#include "Emit/Vectors.h"

using namespace mlir;

namespace flagtree::rpu {

static bool isScalar(Value operand) { return isFloat(operand); }
static Value orNew(Builder &b, Value to) {
  return to ? to : AllocOp::create(b, 1);
}

static Value shuffle(Builder &b, ShuffleMode mode, Value from, Value selector,
                     Value to = {}) {
  ShuffleOp::create(b, mode, to = orNew(b, to), from, selector);
  return to;
}

Value compute(Builder &b, Opcode opcode, Value lhs, Value rhs, Value to) {
  ComputeOp::create(b, opcode, to = orNew(b, to), lhs, rhs ? rhs : f16(b, 0),
                    Value());
  return to;
}

// Adding -0 keeps every number, and the sign of a zero.
Value copy(Builder &b, Value operand, Value to) {
  if (isScalar(operand))
    return shuffle(b, ShuffleMode::Bypass, operand, i32(b, 0), to);
  return operand == to ? to
                       : compute(b, Opcode::add, operand, f16(b, -0.0), to);
}

void copyLanes(Builder &b, Value operand, Value to, Value mask) {
  ComputeOp::create(b, Opcode::add, to, operand, f16(b, -0.0), mask);
}

Value getPlace(Builder &b, Value operand) {
  return isScalar(operand) ? copy(b, operand) : operand;
}

Value transpose(Builder &b, Value operand) {
  return shuffle(b, ShuffleMode::Trs, getPlace(b, operand), i32(b, 0));
}

Value repeatLane(Builder &b, Value operand, Value lane) {
  return isScalar(operand) ? operand
                           : shuffle(b, ShuffleMode::Psel, operand, lane);
}

Value getLane(Builder &b, Value operand, Value lane) {
  return isScalar(operand) ? operand : ExtractOp::create(b, operand, lane);
}

Value keepLanes(Builder &b, Value operand, int64_t count) {
  if (count == kSide)
    return getPlace(b, operand);
  Value kept = copy(b, f16(b, 0));
  copyLanes(b, operand, kept, i32(b, (1 << count) - 1));
  return kept;
}

Value gatherLanes(Builder &b, int64_t count,
                  function_ref<Value(Expr)> getScalar, Value to) {
  if (count == 1)
    return getScalar(i32(b, 0));
  to = orNew(b, to);
  createLoop(i32(b, 0), i32(b, count), 1, [&](Expr lane) {
    copyLanes(b, getScalar(lane), to, i32(b, 1) << lane);
  });
  return to;
}

Value reduceLanes(Builder &b, Value operand, int64_t count,
                  function_ref<Value(Value, Value)> combine) {
  if (count == 1)
    return operand;
  // What the rotations do is only known of all four together.
  if (count == kSide) {
    Value total = copy(b, operand);
    createLoop(i32(b, 0), i32(b, kSideBits), 1, [&](Expr stage) {
      copy(b,
           combine(total,
                   shuffle(b, ShuffleMode::Pselr, total, i32(b, 1) << stage)),
           total);
    });
    // Lanes have combined in different orders, and may have rounded
    // differently.
    return repeatLane(b, total, i32(b, 0));
  }
  Value total = copy(b, repeatLane(b, operand, i32(b, 0)));
  createLoop(i32(b, 1), i32(b, count), 1, [&](Expr lane) {
    copy(b, combine(total, repeatLane(b, operand, lane)), total);
  });
  return total;
}

/// What the chip's own does with NaN is not public, so such lanes are redone.
/// Their sum shows whether there may be any.
static Value chooseExtreme(Builder &b, Opcode opcode, bool keepsNaN, Value x,
                           Value y, Value to) {
  to = compute(b, opcode, x, y, to);
  auto add = [&](Value lhs, Value rhs) {
    return compute(b, Opcode::add, lhs, rhs);
  };
  createIf(
      b, isNaN(b, getLane(b, reduceLanes(b, add(x, y), kSide, add), i32(b, 0))),
      [&] {
        createLoop(i32(b, 0), i32(b, kSide), 1, [&](Expr lane) {
          Value first = getLane(b, x, lane), second = getLane(b, y, lane);
          createIf(b, isNaN(b, first) | isNaN(b, second), [&] {
            copyLanes(b, (isNaN(b, first) ^ keepsNaN).select(second, first), to,
                      i32(b, 1) << lane);
          });
        });
      });
  return to;
}

Value applyToVectors(Builder &b, Operation *op, ValueRange operands, Value to) {
  using namespace arith;
  Value x = operands.front(), y = operands.back();
  auto binary = [&](Opcode opcode) { return compute(b, opcode, x, y, to); };
  auto unary = [&](Opcode opcode) {
    return compute(b, opcode, getPlace(b, x), {}, to);
  };
  auto negate = [&](Value to) {
    return compute(b, Opcode::mul, x, f16(b, -1), to);
  };
  bool keepsNaN = isa<MaximumFOp, MinimumFOp>(op);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](AddFOp) { return binary(Opcode::add); })
      .Case([&](SubFOp) { return binary(Opcode::sub); })
      .Case([&](MulFOp) { return binary(Opcode::mul); })
      .Case([&](DivFOp) { return binary(Opcode::div); })
      .Case([&](NegFOp) { return negate(to); })
      .Case([&](math::ExpOp) { return unary(Opcode::exp); })
      .Case([&](math::LogOp) { return unary(Opcode::log); })
      .Case([&](math::RsqrtOp) { return unary(Opcode::sqrt_reciprocal); })
      .Case([&](math::SqrtOp) {
        return compute(b, Opcode::reciprocal,
                       compute(b, Opcode::sqrt_reciprocal, getPlace(b, x)), {},
                       to);
      })
      .Case([&](math::AbsFOp) {
        return compute(b, Opcode::add, compute(b, Opcode::max, x, negate({})),
                       f16(b, 0), to);
      })
      .Case<MaxNumFOp, MaximumFOp>([&](auto) {
        return chooseExtreme(b, Opcode::max, keepsNaN, x, y, to);
      })
      .Case<MinNumFOp, MinimumFOp>([&](auto) {
        return chooseExtreme(b, Opcode::min, keepsNaN, x, y, to);
      })
      .Default(Value());
}

} // namespace flagtree::rpu
