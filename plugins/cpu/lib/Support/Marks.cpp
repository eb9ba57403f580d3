#include "Support/Marks.h"
#include "Support/Observations.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::cpu {

static constexpr StringLiteral kSites = "marked_sites";

static Type getMarksType(Value value) {
  return withElementType(
      value.getType(), IntegerType::get(value.getContext(), 8 * sizeof(Mark)));
}

static bool isElementwise(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() ||
         isa<tt::AddPtrOp, tt::ExternOp, tt::MapOp>(op);
}

static bool rearranges(Operation *op) {
  using namespace tt;
  return isa<BroadcastOp, CatOp, ExpandDimsOp, JoinOp, ReshapeOp, SplatOp,
             SplitOp, TransOp, UnsplatOp>(op);
}

static bool isControlFlow(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

bool MarkTracer::passesOn(Operation *op) const {
  return isElementwise(op) || rearranges(op) ||
         isa<tt::DotOp, tt::GatherOp, tt::ReduceOp, tt::ScanOp>(op);
}

Expr MarkTracer::fill(Builder &b, Value value, int64_t mark) {
  return Expr::constant(b, getMarksType(value), mark);
}

Expr MarkTracer::markOrigin(Builder &b, Operation *op, StringRef kind,
                            Value value) {
  int64_t mark = addSite(op, kSites, kind, getShape(value)) + 1;
  return fill(b, value, mark > std::numeric_limits<Mark>::max() ? 0 : mark);
}

Value MarkTracer::merge(Builder &b, Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  if (isTile(first) && !isTile(second))
    second = tt::SplatOp::create(b, first.getType(), second);
  return first == second ? first : Expr(b, first).max(second);
}

Value MarkTracer::choose(Builder &b, Value condition, Value ifTrue,
                         Value ifFalse) {
  if (!ifTrue && !ifFalse)
    return {};
  return Expr(b, condition)
      .select(ifTrue ? ifTrue : fill(b, ifFalse, 0),
              ifFalse ? ifFalse : fill(b, ifTrue, 0));
}

template <typename Return> static void buildMaximum(Builder &b, Operation *op) {
  OpBuilder::InsertionGuard guard(b);
  Type type = getElementTypeOrSelf(op->getOperand(0));
  Block *block = b.createBlock(&op->getRegion(0), {}, {type, type},
                               {b.getLoc(), b.getLoc()});
  Value greater = Expr(b, block->getArgument(0)).max(block->getArgument(1));
  Return::create(b, ValueRange(greater));
}

static Value reduce(Builder &b, Value marks, int axis) {
  SmallVector<int64_t> shape(getShape(marks));
  shape.erase(shape.begin() + axis);
  Type type = getElementTypeOrSelf(marks);
  if (!shape.empty())
    type = RankedTensorType::get(shape, type);
  auto reduction = tt::ReduceOp::create(b, type, marks, axis);
  buildMaximum<tt::ReduceReturnOp>(b, reduction);
  return reduction.getResult(0);
}

/// What a factor of a dot gives the product, of `type`.
static Value spreadFactor(Builder &b, Value marks, int axisFromEnd, Type type) {
  if (!marks)
    return {};
  SmallVector<int64_t> shape(getShape(marks));
  int axis = shape.size() - axisFromEnd;
  shape[axis] = 1;
  Value line = tt::ExpandDimsOp::create(
      b, RankedTensorType::get(shape, getElementTypeOrSelf(type)),
      reduce(b, marks, axis), axis);
  return tt::BroadcastOp::create(b, type, line);
}

Values MarkTracer::spread(Builder &b, Operation *op, Lookup lookup) {
  Values operands = llvm::map_to_vector(op->getOperands(), lookup);
  Type type = getMarksType(op->getResult(0));
  auto repeat = [&](Value marks) { return Values(op->getNumResults(), marks); };
  if (llvm::all_of(operands, std::logical_not()))
    return repeat({});
  if (isa<tt::DotOp>(op))
    return {merge(b,
                  merge(b, spreadFactor(b, operands[0], 1, type),
                        spreadFactor(b, operands[1], 2, type)),
                  operands[2])};
  if (auto gather = dyn_cast<tt::GatherOp>(op)) {
    if (operands[0])
      operands[0] = tt::GatherOp::create(b, type, operands[0],
                                         gather.getIndices(), gather.getAxis());
    return {merge(b, operands[0], operands[1])};
  }
  if (rearranges(op)) {
    for (auto [marks, operand] : llvm::zip_equal(operands, op->getOperands()))
      marks = marks ? marks : fill(b, operand, 0);
    Operation *copy = b.clone(*op);
    copy->setOperands(operands);
    for (Value result : copy->getResults())
      result.setType(type);
    return copy->getResults();
  }
  Value all;
  for (Value marks : llvm::reverse(operands))
    all = merge(b, all, marks);
  if (auto reduction = dyn_cast<tt::ReduceOp>(op))
    return repeat(reduce(b, all, reduction.getAxis()));
  if (auto scan = dyn_cast<tt::ScanOp>(op)) {
    auto copy =
        tt::ScanOp::create(b, type, all, scan.getAxis(), scan.getReverse());
    buildMaximum<tt::ScanReturnOp>(b, copy);
    return repeat(copy.getResult(0));
  }
  return repeat(all.getType() == type ? all
                                      : tt::SplatOp::create(b, type, all));
}

Values MarkTracer::spread(Builder &b, Operation *op) const {
  auto select = dyn_cast<arith::SelectOp>(op);
  if (!select)
    return spread(b, op, [&](Value value) { return get(value); });
  Value chosen = choose(b, select.getCondition(), get(select.getTrueValue()),
                        get(select.getFalseValue()));
  if (!get(select.getCondition()))
    return {chosen};
  return {merge(b, chosen ? chosen : fill(b, select, 0),
                get(select.getCondition()))};
}

/// The arguments and results that control flow hands `use` to.
static Values getReceivers(OpOperand &use) {
  Operation *op = use.getOwner();
  int index = use.getOperandNumber();
  if (isa<scf::YieldOp>(op))
    op = op->getParentOp();
  else if (auto loop = dyn_cast<scf::ForOp>(op))
    index -= loop.getNumControlOperands();
  else if (isa<scf::IfOp>(op))
    return {};
  if (auto loop = dyn_cast<scf::ForOp>(op); loop && index >= 0)
    return {loop.getRegionIterArg(index), loop.getResult(index)};
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getBeforeArguments()[index]};
  if (isa<scf::IfOp>(op))
    return {op->getResult(index)};
  if (!isa<scf::ConditionOp>(op) || index == 0)
    return {};
  auto loop = cast<scf::WhileOp>(op->getParentOp());
  return {loop.getAfterArguments()[index - 1], loop.getResult(index - 1)};
}

void MarkTracer::findSuspects(Operation *module) {
  SetVector<Value> found;
  module->walk([&](Operation *op) {
    if (isOrigin(op))
      found.insert_range(op->getResults());
  });
  for (size_t i = 0; i < found.size(); ++i) {
    for (OpOperand &use : found[i].getUses()) {
      found.insert_range(getReceivers(use));
      if (passesOn(use.getOwner()))
        found.insert_range(use.getOwner()->getResults());
    }
  }
  suspects.insert_range(found);
}

/// Makes `op` hand on the marks of what it hands on.
void MarkTracer::carry(Builder &b, Operation *op) {
  Values carried;
  for (OpOperand &use : op->getOpOperands())
    if (Values receivers = getReceivers(use);
        !receivers.empty() && suspects.contains(receivers.front()))
      carried.push_back(get(use.get()) ? get(use.get())
                                       : fill(b, use.get(), 0));
  if (!carried.empty())
    op->insertOperands(op->getNumOperands(), carried);
}

void MarkTracer::visitControlFlow(Builder &b, Operation *op) {
  auto listSuspects = [&](ValueRange values) {
    return llvm::filter_to_vector(
        values, [&](Value value) { return suspects.contains(value); });
  };
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      for (Value argument : listSuspects(block.getArguments()))
        marks[argument] = block.addArgument(getMarksType(argument), b.getLoc());
      visit(block);
    }
  }
  auto results = listSuspects(op->getResults());
  if (results.empty())
    return;
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  for (Value result : results)
    state.addTypes(getMarksType(result));
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  ResultRange wider = b.create(state)->getResults();
  for (auto [result, own] :
       llvm::zip_equal(results, wider.take_back(results.size())))
    marks[wider[cast<OpResult>(result).getResultNumber()]] = own;
  replaceOp(op, wider.drop_back(results.size()));
}

void MarkTracer::observeEffect(Builder &b, Operation *op) {
  Value all, mask;
  StringRef kind = isa<tt::StoreOp>(op) ? "store" : "atomic";
  if (isa<tt::StoreOp, tt::AtomicRMWOp, tt::AtomicCASOp, tt::AtomicStoreOp>(
          op)) {
    if (!isa<tt::AtomicCASOp>(op) && op->getNumOperands() == 3)
      mask = op->getOperand(2);
    for (Value operand : op->getOperands().drop_back(bool(mask)))
      all = merge(b, all, get(operand));
    if (mask)
      all = merge(b, choose(b, mask, all, {}), get(mask));
  } else if (isa<scf::ForOp, scf::IfOp, scf::ConditionOp, cf::CondBranchOp>(
                 op)) {
    kind = "branch";
    for (Value operand :
         op->getOperands().take_front(isa<scf::ForOp>(op) ? 3 : 1))
      all = merge(b, all, get(operand));
  }
  if (!all)
    return;
  int64_t site = addSite(op, kSites, kind, getShape(all));
  if (!isTile(all))
    all = tt::SplatOp::create(b, RankedTensorType::get(1, all.getType()), all);
  observe(b, Event::Marks, site,
          {all, i64(b, ShapedType::getNumElements(getShape(all)))});
}

void MarkTracer::visit(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    Builder b(op->getLoc(), op);
    observeEffect(b, op);
    carry(b, op);
    if (isControlFlow(op)) {
      visitControlFlow(b, op);
    } else if (op->getNumResults() && suspects.contains(op->getResult(0))) {
      b.setInsertionPointAfter(op);
      for (auto [result, own] :
           llvm::zip_equal(op->getResults(), derive(b, op)))
        marks[result] = own;
    }
  }
}

void MarkTracer::instrument(Operation *module) {
  findSuspects(module);
  for (auto function : module->getRegion(0).getOps<tt::FuncOp>())
    for (Block &block : function.getBody())
      visit(block);
}

} // namespace flagtree::cpu
