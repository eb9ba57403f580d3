#include "Analysis/Trips.h"
#include "flagtree/Dialect/TT/TT.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace flagtree::nvidia {

/// A grid that strides over its work has about this many programs.
static constexpr int64_t kTypicalPrograms = 1024;

namespace {
class TypicalValues {
public:
  explicit TypicalValues(ArrayRef<int64_t> sizes) : sizes(sizes) {}

  /// Null if unknown.
  IntegerAttr get(Value value, int depth = 64) {
    if (!value.getType().isInteger() || depth == 0)
      return {};
    if (auto found = known.find(value); found != known.end())
      return found->second;
    IntegerAttr result = compute(value, depth - 1);
    return known[value] = result;
  }

private:
  IntegerAttr compute(Value value, int depth);

  ArrayRef<int64_t> sizes;
  DenseMap<Value, IntegerAttr> known;
};
} // namespace

IntegerAttr TypicalValues::compute(Value value, int depth) {
  auto make = [&](int64_t number) {
    return IntegerAttr::get(value.getType(), number);
  };
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Block *block = argument.getOwner();
    if (auto loop = scf::getForInductionVarOwner(value))
      return get(loop.getLowerBound(), depth);
    unsigned index = argument.getArgNumber();
    bool isGiven = isa<tt::FuncOp>(block->getParentOp()) &&
                   block->isEntryBlock() && index < sizes.size() &&
                   sizes[index] >= 0;
    return isGiven ? make(sizes[index]) : nullptr;
  }
  Operation *op = value.getDefiningOp();
  if (isa<tt::ProgramIdOp>(op))
    return make(0);
  if (isa<tt::NumProgramsOp>(op))
    return make(kTypicalPrograms);
  if (!isa<arith::ArithDialect>(op->getDialect()) || op->getNumResults() != 1)
    return {};
  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(get(operand, depth)))
      return {};
  // A fold may change its operation in place.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy.get()->fold(operands, results)) || results.empty())
    return {};
  if (auto other = dyn_cast<Value>(results[0]))
    return get(other, depth);
  return dyn_cast<IntegerAttr>(cast<Attribute>(results[0]));
}

std::optional<int64_t> estimateTrips(scf::ForOp loop, ArrayRef<int64_t> sizes) {
  TypicalValues values(sizes);
  IntegerAttr lower = values.get(loop.getLowerBound()),
              upper = values.get(loop.getUpperBound()),
              step = values.get(loop.getStep());
  if (!lower || !upper || !step || !step.getValue().isStrictlyPositive())
    return std::nullopt;
  return (upper.getValue() - lower.getValue())
      .sdiv(step.getValue())
      .getSExtValue();
}

} // namespace flagtree::nvidia
