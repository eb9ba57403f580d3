#include "Words.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree {
#define GEN_PASS_DEF_LEGALIZETOWORDS
#include "flagtree/Transforms/Passes.h.inc"

static unsigned getWidth(Value value) {
  return value.getType().isInteger() ? getElementBits(value.getType()) : 0;
}

static bool takesUnsigned(Operation *op) {
  return isUnsignedComparison(op) || isa<DivUIOp, RemUIOp, ShRUIOp, MinUIOp,
                                         MaxUIOp, ExtUIOp, MulUIExtendedOp>(op);
}

namespace {
/// Copies a kernel, with one or two words for each of its integers.
class Legalizer {
public:
  explicit Legalizer(func::FuncOp kernel) : b(kernel.getLoc(), kernel) {}
  void run(func::FuncOp kernel);

private:
  SmallVector<Type> convert(TypeRange types);
  Values get(ValueRange sources);
  void set(ValueRange sources, ValueRange words);
  /// Any integer, extended to 64 bits. What is not used of that is dropped
  /// later.
  Words read(Value source, bool isSigned);
  void write(Value source, Words words);

  void copy(Block &block);
  void copyWhole(Operation *op);
  std::optional<Words> compute(Operation *op);
  Expr isLess(Operation *op, bool isSwapped);
  Expr compare(CmpIOp comparison);

  Builder b;
  DenseMap<Value, Values> converted;
};
} // namespace

SmallVector<Type> Legalizer::convert(TypeRange types) {
  SmallVector<Type> words;
  for (Type type : types)
    words.append(type.isInteger(64) ? 2 : 1,
                 type.isInteger() && !type.isInteger(1) ? b.getI32Type()
                                                        : type);
  return words;
}

Values Legalizer::get(ValueRange sources) {
  Values words;
  for (Value source : sources)
    words.append(converted[source]);
  return words;
}

void Legalizer::set(ValueRange sources, ValueRange words) {
  for (Value source : sources) {
    converted[source] = words.take_front(getWidth(source) == 64 ? 2 : 1);
    words = words.drop_front(converted[source].size());
  }
}

Words Legalizer::read(Value source, bool isSigned) {
  Values words = converted[source];
  Expr low(b, words[0]);
  unsigned width = getWidth(source);
  if (width == 64)
    return {low, {b, words[1]}};
  if (width == 1)
    low = low.select(i32(b, isSigned ? -1 : 1), i32(b, 0));
  else if (width < 32 && !isSigned)
    low = low & llvm::maxUIntN(width);
  return Words::extend(low, isSigned);
}

void Legalizer::write(Value source, Words words) {
  int width = getWidth(source), spare = 32 - width;
  if (width == 64)
    converted[source] = {words.low, words.high};
  else
    converted[source] = {width == 1 ? (words.low & 1) != 0
                                    : words.low << spare >> spare};
}

Expr Legalizer::isLess(Operation *op, bool isSwapped) {
  bool isSigned = !takesUnsigned(op);
  Words x = read(op->getOperand(isSwapped), isSigned),
        y = read(op->getOperand(!isSwapped), isSigned);
  return getWidth(op->getOperand(0)) == 64 ? x.isLess(y, isSigned)
         : isSigned                        ? x.low < y.low
                                           : x.low.unsignedLess(y.low);
}

Expr Legalizer::compare(CmpIOp comparison) {
  StringRef relation = stringifyEnum(comparison.getPredicate()).take_back(2);
  if (relation == "eq" || relation == "ne") {
    auto extend = [&](Value side) { return read(side, /*isSigned=*/false); };
    return extend(comparison.getLhs()).equals(extend(comparison.getRhs())) ^
           (relation == "ne");
  }
  return isLess(comparison, relation == "gt" || relation == "le") ^
         relation.ends_with("e");
}

std::optional<Words> Legalizer::compute(Operation *op) {
  if (APInt number; matchPattern(op, m_ConstantInt(&number)))
    return Words{i32(b, int32_t(number.getSExtValue())),
                 i32(b, number.getSExtValue() >> 32)};
  if (!isa<ArithDialect>(op->getDialect()) || op->getNumResults() != 1 ||
      op->getNumOperands() == 0 || !getWidth(op->getOperands().back()))
    return std::nullopt;
  bool isSigned = !takesUnsigned(op), isLong = getWidth(op->getResult(0)) == 64;
  Words x = read(op->getOperand(0), isSigned),
        y = read(op->getOperands().back(), isSigned);
  auto repeat = [&](Expr first, Expr second) {
    return Expr(b, b.create(b.getLoc(), op->getName().getIdentifier(),
                            {first, second}, first.getType())
                       ->getResult(0));
  };
  if (isa<ExtSIOp, ExtUIOp, TruncIOp>(op))
    return x;
  if (isa<MinSIOp, MinUIOp, MaxSIOp, MaxUIOp>(op))
    return Words::select(isLess(op, isa<MaxSIOp, MaxUIOp>(op)), x, y);
  if (!isLong)
    return Words::extend(repeat(x.low, y.low), isSigned);
  return TypeSwitch<Operation *, std::optional<Words>>(op)
      .Case([&](AddIOp) { return x + y; })
      .Case([&](SubIOp) { return x - y; })
      .Case([&](MulIOp) { return x * y; })
      .Case<AndIOp, OrIOp, XOrIOp>([&](auto) {
        return Words{repeat(x.low, y.low), repeat(x.high, y.high)};
      })
      .Case([&](ShLIOp) { return x.shiftLeft(y.low); })
      .Case<ShRSIOp, ShRUIOp>(
          [&](auto) { return x.shiftRight(y.low, isSigned); })
      .Case<DivSIOp, DivUIOp>([&](auto) { return x.divide(y, isSigned).first; })
      .Case<RemSIOp, RemUIOp>(
          [&](auto) { return x.divide(y, isSigned).second; })
      .Default(std::nullopt);
}

/// Any operation whose operands and results may simply be split.
void Legalizer::copyWhole(Operation *op) {
  OperationState state(op->getLoc(), op->getName(), get(op->getOperands()),
                       convert(op->getResultTypes()),
                       op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions()) {
    Region *twin = state.addRegion();
    if (region.empty())
      continue;
    OpBuilder::InsertionGuard guard(b);
    SmallVector<Type> types = convert(region.getArgumentTypes());
    Block *block = b.createBlock(
        twin, {}, types, SmallVector<Location>(types.size(), op->getLoc()));
    set(region.getArguments(), block->getArguments());
    copy(region.front());
  }
  set(op->getResults(), b.create(state)->getResults());
}

void Legalizer::copy(Block &block) {
  for (Operation &op : block) {
    b.setLoc(op.getLoc());
    if (auto select = dyn_cast<SelectOp>(op)) {
      Values words;
      for (auto [yes, no] : llvm::zip_equal(get(select.getTrueValue()),
                                            get(select.getFalseValue())))
        words.push_back(
            Expr(b, converted[select.getCondition()][0]).select(yes, no));
      converted[select] = words;
    } else if (auto comparison = dyn_cast<CmpIOp>(op)) {
      Value holds = compare(comparison);
      converted[comparison] = {holds};
    } else if (isa<AndIOp, OrIOp, XOrIOp>(op) &&
               getWidth(op.getResult(0)) == 1) {
      copyWhole(&op);
    } else if (std::optional<Words> words = compute(&op)) {
      write(op.getResult(0), *words);
    } else {
      copyWhole(&op);
    }
  }
}

void Legalizer::run(func::FuncOp kernel) {
  auto twin = func::FuncOp::create(
      b, kernel.getName(),
      b.getFunctionType(convert(kernel.getArgumentTypes()), {}));
  b.setInsertionPointToEnd(twin.addEntryBlock());
  set(kernel.getArguments(), twin.getArguments());
  copy(kernel.front());
  kernel.erase();
}

/// Its index then is a carried integer like any other.
static void countInWhile(Builder &b, scf::ForOp loop) {
  if (loop.getStep().getType().isInteger(32) && !loop.getUnsignedCmp())
    return;
  Values initial{loop.getLowerBound()};
  llvm::append_range(initial, loop.getInitArgs());
  Values results = createWhile(
      b, initial,
      [&](ValueRange carried) {
        Expr index(b, carried[0]);
        return loop.getUnsignedCmp() ? index.unsignedLess(loop.getUpperBound())
                                     : index < loop.getUpperBound();
      },
      [&](ValueRange carried) {
        Operation *yield = loop.getBody()->getTerminator();
        IRRewriter(b).inlineBlockBefore(loop.getBody(), b.getBlock(),
                                        b.getBlock()->end(), carried);
        Values next{Expr(b, carried[0]) + loop.getStep()};
        llvm::append_range(next, yield->getOperands());
        yield->erase();
        return next;
      });
  replaceOp(loop, ValueRange(results).drop_front());
}

namespace {
struct LegalizeToWords : impl::LegalizeToWordsBase<LegalizeToWords> {
  void runOnOperation() override {
    rewriteEach<scf::ForOp>(getOperation(), countInWhile);
    bool isRefused = false;
    rewriteEach(getOperation(), [&](Builder &b, Operation *op) {
      if (!isa<MulUIExtendedOp, MulSIExtendedOp>(op))
        return;
      Expr x(b, op->getOperand(0)), y(b, op->getOperand(1));
      unsigned width = getWidth(x);
      if (width == 64) {
        op->emitError(
            "the high half of a 64-bit product is not supported on this chip");
        isRefused = true;
        return;
      }
      Type i64 = b.getI64Type();
      Expr product = takesUnsigned(op) ? x.unsignedTo(i64) * y.unsignedTo(i64)
                                       : x.to(i64) * y.to(i64);
      replaceOp(op, {x * y, (product >> width).to(x.getType())});
    });
    if (isRefused)
      return signalPassFailure();
    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      Legalizer(kernel).run(kernel);
  }
};
} // namespace
} // namespace flagtree
