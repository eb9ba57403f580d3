#include "Passes/Passes.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_EXPANDPTX
#include "Passes.h.inc"

using Exprs = SmallVector<Expr, 3>;

static std::optional<Expr> compare(StringRef relation, Expr x, Expr y) {
  return StringSwitch<std::optional<Expr>>(relation)
      .Case("eq", x == y)
      .Case("ne", (x < y) | (x > y))
      .Case("lt", x < y)
      .Case("le", x <= y)
      .Case("gt", x > y)
      .Case("ge", x >= y)
      .Default(std::nullopt);
}

static std::optional<Expr> computeFloat(StringRef name, const Exprs &x) {
  using Result = StringSwitch<std::optional<Expr>>;
  if (x.size() == 1)
    return Result(name)
        .Case("abs", x[0].call<math::AbsFOp>())
        .Case("neg", -x[0])
        .Case("rcp", x[0].like(1.0) / x[0])
        .Case("sqrt", x[0].call<math::SqrtOp>())
        .Case("rsqrt", x[0].call<math::RsqrtOp>())
        .Case("ex2", x[0].call<math::Exp2Op>())
        .Case("lg2", x[0].call<math::Log2Op>())
        .Case("sin", x[0].call<math::SinOp>())
        .Case("cos", x[0].call<math::CosOp>())
        .Case("tanh", x[0].call<math::TanhOp>())
        .Default(std::nullopt);
  if (x.size() == 2)
    return Result(name)
        .Case("add", x[0] + x[1])
        .Case("sub", x[0] - x[1])
        .Case("mul", x[0] * x[1])
        .Case("div", x[0] / x[1])
        .Case("min", x[0].call<arith::MinNumFOp>(x[1]))
        .Case("max", x[0].call<arith::MaxNumFOp>(x[1]))
        .Default(std::nullopt);
  if (x.size() == 3 && (name == "fma" || name == "mad"))
    return x[0].call<math::FmaOp>(x[1], x[2]);
  return std::nullopt;
}

static std::optional<Expr> computeInteger(StringRef name, const Exprs &x) {
  if (x.size() != 2)
    return std::nullopt;
  return StringSwitch<std::optional<Expr>>(name)
      .Case("add", x[0] + x[1])
      .Case("sub", x[0] - x[1])
      .Case("and", x[0] & x[1])
      .Case("or", x[0] | x[1])
      .Case("xor", x[0] ^ x[1])
      .Default(std::nullopt);
}

namespace {
/// Runs straight-line PTX on whole tiles. A register holds bits, or booleans.
class Machine {
public:
  Machine(Builder &b, Type shape) : b(b), shape(shape) {}

  /// False if `text` is not a supported instruction or declaration.
  bool execute(StringRef text) {
    // On the host, a launch has ended before the next begins.
    if (text.starts_with(".reg") || text.starts_with("griddepcontrol."))
      return true;
    std::optional<Expr> guard;
    if (text.consume_front("@")) {
      bool isNegated = text.consume_front("!");
      auto [name, rest] = llvm::getToken(text);
      if (!(guard = read(name, b.getI1Type())))
        return false;
      guard = isNegated ? !*guard : *guard;
      text = rest;
    }
    auto [opcode, rest] = llvm::getToken(text);
    SmallVector<StringRef> parts, operands;
    opcode.split(parts, '.');
    llvm::SplitString(rest, operands, ", \t\n");
    std::optional<Expr> result =
        parts.size() > 1 && operands.size() > 1
            ? compute(parts, ArrayRef(operands).slice(1))
            : std::nullopt;
    if (!result)
      return false;
    Value &target = registers[operands[0]];
    if (target && target.getType() != result->bits().getType())
      return false;
    target = guard && target ? guard->select(result->bits(), target)
                             : result->bits();
    return true;
  }

  std::optional<Expr> read(StringRef operand, Type element) {
    Type type = withElementType(shape, element);
    if (Value bits = registers.lookup(operand)) {
      if (bits.getType() != getBitsType(type))
        return std::nullopt;
      return Expr(b, bits).bitcast(element);
    }
    // A float may also be written as its bits.
    bool isBits =
        operand.consume_front_insensitive(element.isF64() ? "0d" : "0f");
    if (int64_t number; (isBits || element.isInteger()) &&
                        !operand.getAsInteger(isBits ? 16 : 0, number))
      return Expr::constant(b, getBitsType(type), number).bitcast(element);
    if (double number; !element.isInteger() && !operand.getAsDouble(number))
      return Expr::constant(b, type, number);
    return std::nullopt;
  }

  llvm::StringMap<Value> registers;

private:
  std::optional<Expr> compute(ArrayRef<StringRef> opcode,
                              ArrayRef<StringRef> sources) {
    StringRef name = opcode.front(), kind = opcode.back(), relation;
    ArrayRef<StringRef> modifiers = opcode.drop_front().drop_back();
    if (name == "setp" && !modifiers.empty())
      relation = modifiers.consume_front();
    // An exact result is within the error that `approx` and `full` allow.
    for (StringRef modifier : modifiers)
      if (!llvm::is_contained({"approx", "ftz", "full", "rn"}, modifier))
        return std::nullopt;
    Type type = StringSwitch<Type>(kind)
                    .Case("f32", b.getF32Type())
                    .Case("f64", b.getF64Type())
                    .Cases({"b16", "s16", "u16"}, b.getI16Type())
                    .Cases({"b32", "s32", "u32"}, b.getI32Type())
                    .Cases({"b64", "s64", "u64"}, b.getI64Type())
                    .Default({});
    bool flushes = llvm::is_contained(modifiers, "ftz") && kind == "f32";
    Exprs x;
    for (StringRef source : sources) {
      bool isCondition = name == "selp" && x.size() == 2;
      std::optional<Expr> value =
          type ? read(source, isCondition ? b.getI1Type() : type)
               : std::nullopt;
      if (!value)
        return std::nullopt;
      x.push_back(flushes ? flush(*value) : *value);
    }
    if (name == "mov" && x.size() == 1)
      return x[0];
    if (name == "selp" && x.size() == 3)
      return x[2].select(x[0], x[1]);
    if (name == "setp" && x.size() == 2 && !kind.starts_with("u"))
      return compare(relation, x[0], x[1]);
    std::optional<Expr> result =
        type.isInteger() ? computeInteger(name, x) : computeFloat(name, x);
    return result && flushes ? flush(*result) : result;
  }

  static Expr flush(Expr x) {
    if (!isFloat(x))
      return x;
    double least = std::numeric_limits<float>::min();
    return (x.call<math::AbsFOp>() < least).select(x * 0.0, x);
  }

  Builder &b;
  Type shape;
};
} // namespace

static LogicalResult expand(Builder &b, tt::InlineAsmOp op) {
  auto refuse = [&](const Twine &what) {
    return op.emitError("this inline PTX cannot be emulated: ") << what;
  };
  auto pack = op->getAttrOfType<IntegerAttr>("packed_element");
  if (!pack || pack.getInt() != 1 || op->getNumResults() == 0)
    return refuse("it takes several elements at a time");
  Machine machine(b, op->getResult(0).getType());
  unsigned outputs = op->getNumResults();
  for (auto [index, argument] : llvm::enumerate(op.getArgs())) {
    if (!getElementTypeOrSelf(argument).isIntOrFloat())
      return refuse("it takes a pointer");
    machine.registers["$" + std::to_string(outputs + index)] =
        Expr(b, argument).bits();
  }
  std::string text;
  for (StringRef line : llvm::split(op.getAsmString(), '\n'))
    text += line.split("//").first.str() + '\n';
  for (StringRef statement : llvm::split(text, ';'))
    if (statement = statement.ltrim("{} \t\r\n").rtrim();
        !statement.empty() && !machine.execute(statement))
      return refuse(statement);
  Values results;
  for (auto [index, type] : llvm::enumerate(op->getResultTypes())) {
    std::string name = "$" + std::to_string(index);
    Type element = getElementTypeOrSelf(type);
    auto result =
        element.isIntOrFloat() ? machine.read(name, element) : std::nullopt;
    if (!result && !op->getResult(index).use_empty())
      return refuse(name + " does not get a value of its type");
    results.push_back(result ? *result : Value());
  }
  replaceOp(op, results);
  return success();
}

namespace {
struct ExpandPtx : impl::ExpandPtxBase<ExpandPtx> {
  void runOnOperation() override {
    rewriteEach<tt::InlineAsmOp>(getOperation(), [&](Builder &b, auto op) {
      if (failed(expand(b, op)))
        signalPassFailure();
    });
    // Every candidate for an instruction has been emitted, and one is used.
    eraseDeadCode(getOperation());
  }
};
} // namespace
} // namespace flagtree::cpu
