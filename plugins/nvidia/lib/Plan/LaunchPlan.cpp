#include "Plan/LaunchPlan.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::nvidia {

static constexpr unsigned kMaxDepth = 256;

void recordRewrite(Operation *op, StringRef name) {
  Builder b(op);
  op->getParentOfType<ModuleOp>()->setAttr(kRewrittenAttr, b.getUnitAttr());
  auto earlier = dyn_cast_if_present<ArrayAttr>(getFact(op, "rewrites"));
  if (!earlier || !llvm::is_contained(earlier, b.getStringAttr(name)))
    appendFact(op, "rewrites", b.getStringAttr(name));
}

int64_t recordEntry(Operation *kernel, StringRef name, NamedNumbers numbers,
                    NamedAttrList others) {
  Builder b(kernel);
  for (auto [key, number] : numbers)
    others.set(key, b.getI64IntegerAttr(number));
  return appendFact(kernel, name, b.getDictionaryAttr(others));
}

tt::FuncOp findKernel(ModuleOp module) {
  for (auto function : module.getOps<tt::FuncOp>())
    if (function.isPublic())
      return function;
  return {};
}

LaunchPlan::Index LaunchPlan::addLeaf(Step::Kind kind, int64_t bits,
                                      int64_t operand) {
  nodes.push_back({{kind, bits, {operand, 0, 0}}, kind != Step::ProgramId});
  return nodes.size() - 1;
}

LaunchPlan::Index LaunchPlan::add(Step::Kind kind, int64_t bits,
                                  ArrayRef<Index> operands) {
  if (llvm::is_contained(operands, std::nullopt))
    return std::nullopt;
  Node node{{kind, bits, {}}, kind != Step::Below && kind != Step::Repeated};
  for (auto [place, operand] : llvm::enumerate(node.step.operands)) {
    operand = *operands[std::min(place, operands.size() - 1)];
    node.isFixed &= nodes[operand].isFixed;
  }
  nodes.push_back(node);
  return nodes.size() - 1;
}

LaunchPlan::Index LaunchPlan::translate(Value scalar) {
  // While a value is being translated, it counts as unknown.
  auto [known, isNew] = translated.try_emplace(scalar);
  if (!isNew || depth == kMaxDepth || !scalar.getType().isSignlessInteger() ||
      getElementBits(scalar.getType()) > 64)
    return known->second;
  ++depth;
  Index index = scalar.getDefiningOp()
                    ? translateOperation(scalar.getDefiningOp())
                    : translateArgument(cast<BlockArgument>(scalar));
  --depth;
  return translated[scalar] = index;
}

LaunchPlan::Index LaunchPlan::translateArgument(BlockArgument argument) {
  int64_t bits = getElementBits(argument.getType());
  if (argument.getOwner() == &kernel.front())
    return addLeaf(Step::Argument, bits, argument.getArgNumber());
  auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
  if (!loop || loop.getUnsignedCmp())
    return std::nullopt;
  Index lower = translate(loop.getLowerBound()),
        upper = translate(loop.getUpperBound()),
        step = translate(loop.getStep());
  // The induction variable must increase and never overflow. Otherwise the
  // value is unbounded.
  int64_t indexBits = getElementBits(loop.getStep().getType());
  Index zero = addLeaf(Step::Constant, 64, 0),
        span = add(Step::Sub, indexBits,
                   {add(Step::Add, indexBits, {upper, step}), lower}),
        trips =
            add(Step::Div, 64,
                {add(Step::Add, 64, {span, addLeaf(Step::Constant, 64, -1)}),
                 step}),
        anything = add(Step::Div, bits, {zero, zero}), value;
  if (argument == loop.getInductionVar()) {
    value = add(Step::Below, bits, {lower, upper});
  } else {
    auto next =
        loop.getTiedLoopYieldedValue(argument)->get().getDefiningOp<AddIOp>();
    if (!next || next.getLhs() != argument)
      return std::nullopt;
    value = add(Step::Add, bits,
                {translate(loop.getTiedLoopInit(argument)->get()),
                 add(Step::Repeated, bits, {translate(next.getRhs()), trips})});
  }
  Index isRegular = add(
      Step::And, 1,
      {add(Step::Less, 1, {zero, step}),
       add(Step::Less, 1,
           {add(Step::Add, indexBits, {upper, step}),
            addLeaf(Step::Constant, indexBits, llvm::maxIntN(indexBits))})});
  return add(Step::Select, bits, {isRegular, value, anything});
}

LaunchPlan::Index LaunchPlan::translateComparison(CmpIOp comparison) {
  using P = CmpIPredicate;
  P predicate = comparison.getPredicate();
  Index x = translate(comparison.getLhs()), y = translate(comparison.getRhs());
  bool isEquality = predicate == P::eq || predicate == P::ne;
  if (!isEquality && (comparison.getLhs().getType().isInteger(1) ||
                      isUnsignedComparison(comparison)))
    return std::nullopt;
  if (predicate == P::sgt || predicate == P::sle)
    std::swap(x, y);
  Index holds = add(isEquality ? Step::Equal : Step::Less, 1, {x, y});
  return llvm::is_contained({P::ne, P::sle, P::sge}, predicate)
             ? add(Step::Xor, 1, {holds, addLeaf(Step::Constant, 1, 1)})
             : holds;
}

LaunchPlan::Index LaunchPlan::translateOperation(Operation *op) {
  if (op->getNumResults() != 1)
    return std::nullopt;
  int64_t bits = getElementBits(op->getResult(0).getType());
  if (APInt number; matchPattern(op, m_ConstantInt(&number)))
    return addLeaf(Step::Constant, bits,
                   bits == 1 ? number.isOne() : number.getSExtValue());
  if (auto id = dyn_cast<tt::ProgramIdOp>(op))
    return addLeaf(Step::ProgramId, bits, int64_t(id.getAxis()));
  if (auto count = dyn_cast<tt::NumProgramsOp>(op))
    return addLeaf(Step::ProgramCount, bits, int64_t(count.getAxis()));
  if (auto comparison = dyn_cast<CmpIOp>(op))
    return translateComparison(comparison);

  static const llvm::StringMap<Step::Kind> kinds{
      {"addi", Step::Add},       {"subi", Step::Sub},
      {"muli", Step::Mul},       {"divsi", Step::Div},
      {"remsi", Step::Rem},      {"minsi", Step::Min},
      {"maxsi", Step::Max},      {"andi", Step::And},
      {"ori", Step::Or},         {"xori", Step::Xor},
      {"select", Step::Select},  {"extsi", Step::Convert},
      {"trunci", Step::Convert}, {"extui", Step::Convert}};
  auto kind = kinds.find(op->getName().stripDialect());
  if (!isa<ArithDialect>(op->getDialect()) || kind == kinds.end())
    return std::nullopt;
  // Booleans are represented as 0 and 1. Only these operations then give the
  // same result as on `i1`.
  bool isBoolean = op->getOperand(0).getType().isInteger(1);
  if (!isa<AndIOp, OrIOp, XOrIOp, SelectOp>(op) &&
      isBoolean != isa<ExtUIOp>(op))
    return std::nullopt;
  return add(kind->second, bits,
             llvm::map_to_vector(op->getOperands(), [&](Value operand) {
               return translate(operand);
             }));
}

bool LaunchPlan::isFixed(Value scalar) {
  Index index = translate(scalar);
  return index && nodes[*index].isFixed;
}

int64_t LaunchPlan::recordStep(int64_t index) {
  if (nodes[index].recorded)
    return *nodes[index].recorded;
  auto [kind, bits, operands] = nodes[index].step;
  if (kind >= Step::Below)
    for (int64_t &operand : operands)
      operand = recordStep(operand);
  Builder b(kernel);
  NamedAttrList fields;
  fields.set("kind", b.getStringAttr(Step::kNames[kind]));
  fields.set("operands", b.getI64ArrayAttr(operands));
  nodes[index].recorded =
      recordEntry(kernel, "steps", {{"bits", bits}}, fields);
  return *nodes[index].recorded;
}

void LaunchPlan::require(Value condition) {
  if (!matchPattern(condition, m_One()))
    appendFact(kernel, "conditions",
               Builder(kernel).getI64IntegerAttr(record(condition)));
}

Value LaunchPlan::derive(AddedArgument::Kind kind, Type type, Value scalar,
                         NamedNumbers window) {
  Builder b(kernel);
  NamedAttrList fields;
  fields.set("kind", b.getStringAttr(AddedArgument::kNames[kind]));
  fields.set("step", b.getI64IntegerAttr(record(scalar)));
  recordEntry(kernel, "arguments", window, fields);
  (void)kernel.insertArgument(kernel.getNumArguments(), type, {},
                              scalar.getLoc());
  return kernel.getArguments().back();
}

} // namespace flagtree::nvidia
