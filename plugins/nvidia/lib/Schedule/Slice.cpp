#include "Schedule/Slice.h"
#include "Dialect/TTGIR.h"
#include "Schedule/Marks.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree::nvidia {

static constexpr unsigned kMaxDepth = 512;

static bool isTrue(Operation *op, StringRef name) {
  return op->getAttr(name) == BoolAttr::get(op->getContext(), true);
}

/// Whether each element of the result depends only on the operands' elements at
/// the same position.
static bool isElementwise(Operation *op) {
  return op->getName().getDialectNamespace() == "arith" ||
         ttg::is(op, "tt.addptr", "tt.bitcast", "tt.int_to_ptr",
                 "tt.ptr_to_int", "tt.mulhiui", "tt.splat", "tt.broadcast",
                 "tt.make_range", "tt.get_program_id", "tt.get_num_programs",
                 "ttg.convert_layout", "ub.poison") ||
         (ttg::is(op, "tt.load") && !isTrue(op, "isVolatile"));
}

bool mayWriteGlobal(Operation *op) {
  if (ttg::is(op, "tt.elementwise_inline_asm", "tt.extern_elementwise"))
    return !isTrue(op, "pure") && !op->hasAttr(kLaunchWaitAttr);
  StringRef dialect = op->getName().getDialectNamespace();
  return !isElementwise(op) && dialect != "math" && dialect != "scf" &&
         dialect != "llvm" &&
         !ttg::is(op, "tt.expand_dims", "tt.trans", "tt.reshape", "tt.join",
                  "tt.split", "tt.cat", "tt.unsplat", "tt.gather", "tt.dot",
                  "tt.reduce", "tt.reduce.return", "tt.scan", "tt.scan.return",
                  "tt.histogram", "tt.fp_to_fp", "tt.clampf", "tt.precise_divf",
                  "tt.approx_divf", "tt.precise_sqrt", "tt.descriptor_load",
                  "tt.return", "ttg.local_alloc", "ttg.local_load",
                  "ttg.memdesc_trans", "ttg.memdesc_reshape", "ttg.fp4_to_fp",
                  "ttng.warp_group_dot");
}

/// The layout in which `op` takes `operand`, to give a result in `layout`.
Attribute Slice::getOperandLayout(Operation *op, Value operand,
                                  Attribute layout) const {
  if (!isTile(operand))
    return {};
  if (ttg::is(op, "tt.expand_dims"))
    return ttg::LayoutAttr::get(
        op->getContext(), "slice",
        {{"dim", op->getAttr("axis")}, {"parent", layout}});
  return layout ? layout
                : ttg::getBlockedLayout(op->getContext(), getShape(operand), 0,
                                        1, warps);
}

static bool canRepeat(Operation *op, Attribute layout) {
  // The producer and the consumers might round floats differently, then take
  // different paths, and deadlock.
  if (llvm::any_of(op->getOperands(), isFloat) &&
      !ttg::is(op, "tt.splat", "tt.broadcast", "ttg.convert_layout"))
    return false;
  if (ttg::is(op, "tt.reduce", "tt.unsplat"))
    return !layout && op->getNumResults() == 1 && !holdsAny(op, mayWriteGlobal);
  if (auto constant = dyn_cast<arith::ConstantOp>(op); constant && layout)
    return isa<SplatElementsAttr>(constant.getValue());
  return op->getNumResults() == 1 &&
         (isElementwise(op) || ttg::is(op, "tt.expand_dims"));
}

bool Slice::add(Value value, Attribute layout) {
  if (!layouts[value].insert(layout))
    return true;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  auto argument = dyn_cast<BlockArgument>(value);
  return depth < kMaxDepth &&
         (argument ? addArgument(argument, layout)
                   : addResult(cast<OpResult>(value), layout));
}

bool Slice::addControl(Operation *op) {
  Operation *parent = op->getParentOp();
  if (ttg::is(parent, "tt.func") || !operations.insert(parent))
    return true;
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return add(loop.getLowerBound()) && add(loop.getUpperBound()) &&
           add(loop.getStep()) && addControl(loop);
  if (auto branch = dyn_cast<scf::IfOp>(parent))
    return add(branch.getCondition()) && addControl(branch);
  auto loop = dyn_cast<scf::WhileOp>(parent);
  return loop && add(loop.getConditionOp().getCondition()) && addControl(loop);
}

bool Slice::addArgument(BlockArgument argument, Attribute layout) {
  Block *block = argument.getOwner();
  unsigned index = argument.getArgNumber();
  if (ttg::is(block->getParentOp(), "tt.func"))
    return true;
  if (!addControl(&block->front()))
    return false;
  if (auto loop = dyn_cast<scf::ForOp>(block->getParentOp()))
    return index == 0 || (add(loop.getResult(index - 1), layout) &&
                          add(loop.getInitArgs()[index - 1], layout) &&
                          add(loop.getYieldedValues()[index - 1], layout));
  auto loop = cast<scf::WhileOp>(block->getParentOp());
  if (block == loop.getAfterBody())
    return add(loop.getResult(index), layout) &&
           add(loop.getConditionOp().getArgs()[index], layout);
  return add(loop.getInits()[index], layout) &&
         add(loop.getYieldOp().getOperand(index), layout);
}

bool Slice::addResult(OpResult result, Attribute layout) {
  Operation *op = result.getOwner();
  unsigned index = result.getResultNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return add(loop.getRegionIterArg(index), layout);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return add(loop.getAfterArguments()[index], layout);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return addControl(branch.thenYield()) &&
           add(branch.thenYield().getOperand(index), layout) &&
           add(branch.elseYield().getOperand(index), layout);
  operations.insert(op);
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return canRepeat(op, layout) && addControl(op) &&
         llvm::all_of(inputs, [&](Value input) {
           return add(input, getOperandLayout(op, input, layout));
         });
}

Value Slice::lookup(Value value, Attribute layout) const {
  Value copy = copies.lookup({value, layout});
  return copy ? copy : value;
}

void Slice::copyOperation(Builder &b, Operation *op, Attribute layout) {
  Value result = op->getResult(0);
  IRMapping inputs;
  op->walk([&](Operation *user) {
    for (Value input : user->getOperands())
      inputs.map(input, lookup(input, getOperandLayout(op, input, layout)));
  });
  if (ttg::is(op, "ttg.convert_layout")) {
    copies[{result, layout}] = inputs.lookup(op->getOperand(0));
    return;
  }
  for (Region &region : op->getRegions())
    for (Value argument : region.getArguments())
      inputs.erase(argument);
  Operation *copy = b.clone(*op, inputs);
  Type type = ttg::withLayout(result.getType(), layout);
  copy->getResult(0).setType(type);
  if (auto constant = dyn_cast<arith::ConstantOp>(copy); constant && layout)
    constant.setValueAttr(cast<DenseElementsAttr>(constant.getValue())
                              .resizeSplat(cast<ShapedType>(type)));
  copies[{result, layout}] = copy->getResult(0);
}

void Slice::copyControl(Builder &b, Operation *op,
                        function_ref<void(Operation *)> visit) {
  // Each value of `kept` becomes one value of the clone for each layout in
  // which it is needed.
  auto select = [&](ValueRange kept, ValueRange from) {
    SmallVector<Key> keys;
    for (auto [place, value] : llvm::zip_equal(kept, from))
      for (Attribute layout : layouts.lookup(place))
        keys.push_back({value, layout});
    return keys;
  };
  auto pass = [&](ValueRange all, ValueRange kept) {
    Values values;
    for (Value fixed : all.drop_back(kept.size()))
      values.push_back(lookup(fixed));
    for (auto [value, layout] : select(kept, all.take_back(kept.size())))
      values.push_back(lookup(value, layout));
    return values;
  };
  auto typeOf = [](Key key) {
    return ttg::withLayout(key.first.getType(), key.second);
  };
  auto whileLoop = dyn_cast<scf::WhileOp>(op);
  ValueRange results = op->getResults(), carried = results;
  if (whileLoop)
    carried = whileLoop.getBeforeArguments();
  SmallVector<Key> resultKeys = select(results, results);
  OperationState state(
      op->getLoc(), op->getName(),
      pass(op->getOperands(), isa<scf::IfOp>(op) ? ValueRange() : carried),
      llvm::map_to_vector(resultKeys, typeOf), op->getAttrs());
  for (Region &region : op->getRegions()) {
    Region *twin = state.addRegion();
    if (region.empty())
      continue;
    OpBuilder::InsertionGuard guard(b);
    Block *block = b.createBlock(twin);
    ValueRange arguments = region.getArguments();
    SmallVector<Key> keys;
    if (isa<scf::ForOp>(op)) {
      keys.push_back({arguments.front(), {}});
      arguments = arguments.drop_front();
    }
    llvm::append_range(keys, select(arguments, arguments));
    for (Key key : keys)
      copies[key] = block->addArgument(typeOf(key), op->getLoc());
    copy(b, region.front(), visit);
    Operation *end = region.front().getTerminator();
    ttg::create(b, end->getName().getStringRef(), {},
                pass(end->getOperands(),
                     isa<scf::ConditionOp>(end) ? results : carried));
  }
  Operation *twin = b.insert(Operation::create(state));
  for (auto [key, result] : llvm::zip_equal(resultKeys, twin->getResults()))
    copies[key] = result;
}

void Slice::copy(Builder &b, Block &block,
                 function_ref<void(Operation *)> visit) {
  for (Operation &op : block) {
    b.setLoc(op.getLoc());
    if (contains(&op) && isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
      copyControl(b, &op, visit);
    else if (contains(&op))
      for (Attribute layout : layouts.lookup(op.getResult(0)))
        copyOperation(b, &op, layout);
    visit(&op);
  }
}

} // namespace flagtree::nvidia
