#include "Analysis/Alignment.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Types.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::nvidia {

int64_t Alignment::findDivisor(int64_t number) const {
  return number % limit == 0 ? limit : number & -number;
}

int64_t getUnit(Value value) {
  return isa<tt::PointerType>(getElementTypeOrSelf(value))
             ? tt::getPointeeBytes(value.getType())
             : 1;
}

/// The divisibility that remains when contiguous runs are split into pieces of
/// `length` elements.
static int64_t cut(Runs runs, int64_t length, int64_t unit = 1) {
  return runs.counting > length ? std::min(runs.divisor, length * unit)
                                : runs.divisor;
}

static Runs meetRuns(Runs a, Runs b, int64_t unit, int64_t longest) {
  int64_t counting = std::min({a.counting, b.counting, longest});
  return {counting, std::min(cut(a, counting, unit), cut(b, counting, unit)),
          std::min({a.constant, b.constant, longest})};
}

Alignment::Info Alignment::getUniformInfo(Value value, int64_t divisor) const {
  if (!isTile(value))
    return {{1, divisor, 1}};
  Info info;
  for (int64_t size : getShape(value))
    info.push_back({1, divisor, cap(size)});
  return info;
}

Alignment::Alignment(tt::FuncOp function, ArrayRef<int64_t> divisors,
                     int64_t limit, bool followsReshapes)
    : limit(limit), followsReshapes(followsReshapes) {
  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    auto declared =
        function.getArgAttrOfType<IntegerAttr>(index, kDivisibilityAttr);
    int64_t given = declared                  ? declared.getInt()
                    : index < divisors.size() ? divisors[index]
                                              : 1;
    if (!isTile(argument))
      infos[argument] = getUniformInfo(argument, findDivisor(given));
  }
  for (Block &block : function.getBody())
    visit(block);
}

Alignment::Info Alignment::get(Value value) const {
  auto found = infos.find(value);
  return found != infos.end()
             ? found->second
             : Info(std::max<size_t>(getShape(value).size(), 1));
}

void Alignment::assign(ValueRange targets, ValueRange sources) {
  for (auto [target, source] : llvm::zip_equal(targets, sources))
    infos.insert_or_assign(target, get(source));
}

bool Alignment::meet(ValueRange targets, ValueRange sources) {
  bool changed = false;
  for (auto [target, source] : llvm::zip_equal(targets, sources)) {
    Info before = get(target), after = get(source);
    for (auto [runs, earlier] : llvm::zip_equal(after, before))
      runs = meetRuns(runs, earlier, getUnit(target), limit);
    changed |= after != before;
    infos[target] = after;
  }
  return changed;
}

void Alignment::visitLoop(scf::ForOp loop) {
  assign(loop.getInductionVar(), loop.getLowerBound());
  meet(loop.getInductionVar(), loop.getStep());
  assign(loop.getRegionIterArgs(), loop.getInitArgs());
  do
    visit(*loop.getBody());
  while (meet(loop.getRegionIterArgs(), loop.getYieldedValues()));
  assign(loop.getResults(), loop.getRegionIterArgs());
}

void Alignment::visitLoop(scf::WhileOp loop) {
  assign(loop.getBeforeArguments(), loop.getInits());
  do {
    visit(*loop.getBeforeBody());
    assign(loop.getAfterArguments(), loop.getConditionOp().getArgs());
    visit(*loop.getAfterBody());
  } while (meet(loop.getBeforeArguments(), loop.getYieldOp().getResults()));
  assign(loop.getResults(), loop.getAfterArguments());
}

void Alignment::applyHints(Operation *op, Info &info) const {
  for (auto [name, field] : {std::pair(kContiguityAttr, &Runs::counting),
                             std::pair(kDivisibilityAttr, &Runs::divisor),
                             std::pair(kConstancyAttr, &Runs::constant)})
    if (auto hint = op->getAttrOfType<DenseIntElementsAttr>(name))
      for (auto [runs, number] : llvm::zip(info, hint))
        runs.*field = findDivisor(number.getSExtValue());
}

void Alignment::visit(Block &block) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      visitLoop(loop);
    } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      visitLoop(loop);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      visit(*branch.thenBlock());
      if (!branch.elseBlock())
        continue;
      visit(*branch.elseBlock());
      assign(op.getResults(), branch.thenYield().getResults());
      meet(op.getResults(), branch.elseYield().getResults());
    } else if (op.getNumResults() == 1 && !isFloat(op.getResult(0))) {
      Info info = derive(&op);
      if (!op.getDiscardableAttrDictionary().empty())
        applyHints(&op, info);
      infos[op.getResult(0)] = info;
    }
  }
}

Alignment::Info Alignment::derive(Operation *op) const {
  Value result = op->getResult(0);
  if (APInt number; matchPattern(op, m_ConstantInt(&number)))
    return getUniformInfo(result, findDivisor(number.getSExtValue()));
  if (auto range = dyn_cast<tt::MakeRangeOp>(op))
    return {{cap(getShape(result)[0]), findDivisor(range.getStart()), 1}};
  if (isa<tt::SplatOp>(op))
    return getUniformInfo(result, getDivisor(op->getOperand(0)));
  if (auto sources = getDimensionSources(op)) {
    Info source = get(op->getOperand(0));
    int64_t divisor = 1;
    for (Runs runs : source)
      divisor = std::max(divisor, cut(runs, 1, getUnit(result)));
    Info info = getUniformInfo(result, divisor);
    for (auto [runs, dim] : llvm::zip_equal(info, *sources))
      if (dim >= 0)
        runs = source[dim];
    return info;
  }
  if (auto reshape = dyn_cast<tt::ReshapeOp>(op); reshape && followsReshapes)
    return deriveReshape(reshape);
  Info info(std::max<size_t>(getShape(result).size(), 1));
  if (isa<tt::AddPtrOp, tt::LoadOp>(op) ||
      (op->hasTrait<OpTrait::Elementwise>() && op->getNumOperands() > 0))
    for (auto [dim, runs] : llvm::enumerate(info))
      runs = deriveElementwise(op, dim);
  return info;
}

Alignment::Info Alignment::deriveReshape(tt::ReshapeOp reshape) const {
  Info source = get(reshape.getSrc());
  int64_t unit = getUnit(reshape), divisor = 1;
  for (Runs runs : source)
    divisor = std::max(divisor, cut(runs, 1, unit));
  ArrayRef<int64_t> from = getShape(reshape.getSrc()), to = getShape(reshape);
  Info info(to.size(), Runs{1, divisor, 1});
  for (auto [dim, runs] : llvm::enumerate(info))
    for (auto [old, given] : llvm::enumerate(source)) {
      // The distance along the source's dimension `old` between elements that
      // are adjacent along the result's `dim`.
      int64_t steps = ShapedType::getNumElements(to.drop_front(dim + 1)) /
                      ShapedType::getNumElements(from.drop_front(old + 1));
      if (steps == 0 || steps >= from[old])
        continue;
      runs.constant = std::clamp<int64_t>(given.constant / steps, 1, to[dim]);
      if (steps == 1) {
        runs.counting = std::min(given.counting, to[dim]);
        runs.divisor = cut(given, runs.counting, unit);
      }
    }
  return info;
}

/// The length of the runs in which the contiguous values of `counting` cannot
/// cross a multiple of `fixed`.
static int64_t findSteady(Runs counting, Runs fixed) {
  return std::min(
      {counting.counting, counting.divisor, fixed.constant, cut(fixed, 1)});
}

Runs Alignment::deriveElementwise(Operation *op, size_t dim) const {
  auto of = [&](Value operand) {
    return isTile(operand) || !isTile(op->getResult(0))
               ? get(operand)[dim]
               : Runs{1, getDivisor(operand), limit};
  };
  Runs x = of(op->getOperand(0)), y = of(op->getOperands().back()), result;
  int64_t unit = getUnit(op->getResult(0));
  result.constant = limit;
  for (Value operand : op->getOperands())
    result.constant = std::min(result.constant, of(operand).constant);

  if (isa<ExtSIOp, ExtUIOp, TruncIOp>(op))
    return x;
  if (isa<tt::BitcastOp, tt::PtrToIntOp, tt::IntToPtrOp>(op)) {
    int64_t before = getUnit(op->getOperand(0));
    return before == unit ? x : Runs{1, cut(x, 1, before), x.constant};
  }
  if (isa<SelectOp>(op))
    return meetRuns(of(op->getOperand(1)), y, unit, x.constant);
  if (isa<AddIOp, SubIOp, tt::AddPtrOp>(op)) {
    result.counting = std::min(x.counting, y.constant);
    if (!isa<SubIOp>(op))
      result.counting =
          std::max(result.counting, std::min(y.counting, x.constant));
    result.divisor =
        std::min(cut(x, result.counting, unit), cut(y, result.counting) * unit);
  } else if (isa<MulIOp>(op)) {
    result.divisor = cap(cut(x, 1) * cut(y, 1));
  } else if (APInt count;
             isa<ShLIOp>(op) &&
             matchPattern(op->getOperand(1), m_ConstantInt(&count))) {
    result.divisor = cap(cut(x, 1) << count.getLimitedValue(8));
  } else if (isa<MinSIOp, MaxSIOp, MinUIOp, MaxUIOp>(op)) {
    result = meetRuns(x, y, unit, limit);
  } else if (isa<RemSIOp, RemUIOp>(op)) {
    result.counting = findSteady(x, y);
    result.divisor = std::min(cut(x, result.counting), cut(y, 1));
  } else if (isa<DivSIOp, DivUIOp>(op)) {
    result.constant = std::max(result.constant, findSteady(x, y));
  } else if (auto comparison = dyn_cast<CmpIOp>(op)) {
    using P = CmpIPredicate;
    P predicate = comparison.getPredicate();
    if (llvm::is_contained({P::slt, P::ult, P::sge, P::uge}, predicate))
      result.constant = std::max(result.constant, findSteady(x, y));
    else if (predicate != P::eq && predicate != P::ne)
      result.constant = std::max(result.constant, findSteady(y, x));
  }
  return result;
}

AccessWidth Alignment::getWidth(Operation *access, int64_t threads) const {
  Value pointers = access->getOperand(0), mask = getMask(access);
  int64_t share = ShapedType::getNumElements(getShape(pointers)) / threads;
  AccessWidth width;
  for (auto [dim, runs] : llvm::enumerate(get(pointers))) {
    int64_t elements =
        std::min({runs.counting, runs.divisor / getUnit(pointers), share});
    if (elements > width.unmasked)
      width = {elements,
               std::min(elements, mask ? get(mask)[dim].constant : kWidest)};
  }
  return width;
}

bool isTileAccess(Operation *op) {
  return isa<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp>(op) &&
         isTile(op->getOperand(0));
}

Value getMask(Operation *access) {
  return TypeSwitch<Operation *, Value>(access)
      .Case<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp>(
          [](auto op) { return op.getMask(); })
      .Default(Value());
}

} // namespace flagtree::nvidia
