// A combiner that only compares and selects sees no more of its arguments than
// their order. So folding it on a few samples shows what it does with all.

#include "flagtree/Transforms/Extremes.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace flagtree {

/// Whether `op` only orders arguments, and never a value with an index.
static bool onlyOrders(Operation &op) {
  Block *combiner = op.getBlock();
  auto isBoolean = [](Value value) { return value.getType().isInteger(1); };
  for (Value operand : op.getOperands())
    if (operand.getParentBlock() != combiner &&
        !(isBoolean(operand) && matchPattern(operand, m_Constant())))
      return false;
  if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::ConstantOp>(op))
    return isBoolean(op.getResult(0));
  if (!isa<arith::CmpFOp, arith::CmpIOp>(op))
    return isa<arith::SelectOp, tile::YieldOp>(op);
  auto first = dyn_cast<BlockArgument>(op.getOperand(0)),
       second = dyn_cast<BlockArgument>(op.getOperand(1));
  unsigned count = combiner->getNumArguments() / 2;
  return first && second &&
         first.getArgNumber() % count == second.getArgNumber() % count;
}

static Value apply(Builder &b, StringRef name, Value x, Value y) {
  return b.create(b.getLoc(), b.getStringAttr(name), {x, y}, x.getType())
      ->getResult(0);
}

namespace {
/// Folds constants in a block that is thrown away.
class Trial {
public:
  Trial(Block &combiner, bool isInOrder)
      : combiner(combiner), isInOrder(isInOrder),
        b(combiner.front().getLoc(), combiner.front().getContext()) {
    b.setInsertionPointToEnd(&scratch);
  }

  /// Whether the combiner keeps the value that `name` does, with the least of
  /// the indices that it has.
  bool matches(StringRef name) {
    bool hasIndex = combiner.getNumArguments() == 4;
    Values values = listSamples(0),
           indices = hasIndex ? listSamples(1) : Values{Value()};
    for (Value x : values)
      for (Value y : values)
        for (Value i : indices)
          for (Value j : indices)
            if (!(hasIndex ? keepsFirst(name, x, i, y, j)
                           : combine({x, y})[0] == evaluate(name, x, y)))
              return false;
    return true;
  }

private:
  using Constants = SmallVector<OpFoldResult>;

  /// They are in every order, also if they are read as unsigned.
  Values listSamples(unsigned argument) {
    Expr one = Expr::constant(b, combiner.getArgument(argument).getType(), 1);
    Values samples{one, one.like(2), one.like(-1)};
    if (isFloat(one))
      samples.push_back(one.like(std::numeric_limits<double>::quiet_NaN()));
    return samples;
  }

  Value fold(Value result) {
    Values folded;
    return succeeded(b.tryFold(result.getDefiningOp(), folded)) ? folded[0]
                                                                : result;
  }

  OpFoldResult evaluate(StringRef name, Value x, Value y) {
    return getAsOpFoldResult(fold(apply(b, name, x, y)));
  }

  Constants combine(Values arguments) {
    IRMapping values;
    values.map(combiner.getArguments(), arguments);
    for (Operation &op : combiner.without_terminator())
      values.map(op.getResult(0), fold(b.clone(op, values)->getResult(0)));
    return llvm::map_to_vector(
        combiner.back().getOperands(), [&](Value result) {
          return getAsOpFoldResult(values.lookupOrDefault(result));
        });
  }

  bool keepsFirst(StringRef name, Value x, Value i, Value y, Value j) {
    Constants left = getAsOpFoldResult(Values{x, i}),
              right = getAsOpFoldResult(Values{y, j});
    Constants best = left[0] == right[0]
                         ? Constants{left[0], evaluate("arith.minsi", i, j)}
                     : left[0] == evaluate(name, x, y) ? left
                                                       : right;
    Constants forward = combine({x, i, y, j}), backward = combine({y, j, x, i});
    if (forward == best && backward == best)
      return true;
    // Among ties and NaNs, the order of the reduction may decide, which is
    // open.
    bool isOpen = (left[0] == right[0] && !isInOrder) ||
                  matchPattern(x, m_NaNFloat()) ||
                  matchPattern(y, m_NaNFloat());
    return isOpen && ((forward == left && backward == right) ||
                      (forward == right && backward == left));
  }

  Block &combiner;
  bool isInOrder;
  Block scratch;
  Builder b;
};
} // namespace

void simplifyExtremum(Builder &b, tile::ReduceOp reduce, bool isInOrder) {
  Block &combiner = reduce.getCombiner().front();
  ValueRange inputs = reduce.getInputs();
  auto isNumbers = [](Value tile) {
    return getElementBits(tile.getType()) >= 8;
  };
  if (inputs.size() > 2 || (inputs.size() == 2 && isFloat(inputs[1])) ||
      !llvm::all_of(inputs, isNumbers) || !llvm::all_of(combiner, onlyOrders))
    return;
  SmallVector<StringRef> names{"arith.maxsi", "arith.minsi", "arith.maxui",
                               "arith.minui"};
  if (isFloat(inputs[0]))
    names = {"arith.maximumf", "arith.minimumf", "arith.maxnumf",
             "arith.minnumf"};
  StringRef *name = llvm::find_if(names, [&](StringRef each) {
    return Trial(combiner, isInOrder).matches(each);
  });
  if (name == names.end())
    return;
  auto reduceBy = [&](StringRef operation, size_t result, Value input) {
    return createReduce(
        b, reduce.getResult(result).getType(), input, reduce.getAxis(),
        [&](Expr x, Value y) { return apply(b, operation, x, y); });
  };
  Values results{reduceBy(*name, 0, inputs[0])};
  if (inputs.size() == 2) {
    Expr values(b, inputs[0]), indices(b, inputs[1]);
    Value spread;
    if (isTile(results[0]))
      spread = linalg::BroadcastOp::create(b, results[0],
                                           createEmpty(b, values.getType()),
                                           reduce.getAxis())
                   ->getResult(0);
    else
      spread = tensor::SplatOp::create(b, results[0], values.getType());
    Expr best(b, spread);
    Expr isBest = values == best;
    if (isFloat(values))
      isBest = isBest | !((values == values) | (best == best));
    int64_t greatest = llvm::maxIntN(getElementBits(indices.getType()));
    results.push_back(reduceBy("arith.minsi", 1,
                               isBest.select(indices, indices.like(greatest))));
  }
  reduce->replaceAllUsesWith(results);
  reduce.erase();
}

} // namespace flagtree
