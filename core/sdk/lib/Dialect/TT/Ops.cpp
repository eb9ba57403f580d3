// The verifiers check everything that the lowering relies on, so that
// malformed text ends in a diagnostic.

#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionImplementation.h"

using namespace mlir;
using namespace flagtree;
using namespace flagtree::tt;

#define GET_OP_CLASSES
#include "flagtree/Dialect/TT/TTOps.cpp.inc"

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &result) {
  auto buildType = [](Builder &builder, ArrayRef<Type> arguments,
                      ArrayRef<Type> results,
                      function_interface_impl::VariadicFlag, std::string &) {
    return builder.getFunctionType(arguments, results);
  };
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false,
      getFunctionTypeAttrName(result.name), buildType,
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(
      printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
      getArgAttrsAttrName(), getResAttrsAttrName());
}

static LogicalResult expect(Operation *op, bool holds, StringRef requirement) {
  if (holds)
    return success();
  return op->emitOpError("requires ") << requirement;
}

static LogicalResult expectShape(Value result, ArrayRef<int64_t> shape) {
  return expect(result.getDefiningOp(), getShape(result) == shape,
                "a result shape that follows from its operands");
}

static LogicalResult expectAxis(Operation *op, uint32_t axis, size_t rank) {
  return expect(op, axis < rank, "an axis within the rank");
}

LogicalResult BitcastOp::verify() {
  Type from = getElementTypeOrSelf(getSrc());
  Type to = getElementTypeOrSelf(getType());
  auto bits = [](Type type) {
    return isa<PointerType>(type) ? 64 : type.getIntOrFloatBitWidth();
  };
  return expect(*this, bits(from) == bits(to), "types of one size");
}

LogicalResult MakeRangeOp::verify() {
  return expectShape(*this, {getEndAttr().getInt() - getStartAttr().getInt()});
}

LogicalResult BroadcastOp::verify() {
  return expect(*this,
                llvm::equal(getShape(getSrc()), getShape(getResult()),
                            [](int64_t from, int64_t to) {
                              return from == to || from == 1;
                            }),
                "that only dimensions of size 1 grow");
}

LogicalResult ExpandDimsOp::verify() {
  SmallVector<int64_t> shape(getShape(getSrc()));
  if (failed(expectAxis(*this, getAxis(), shape.size() + 1)))
    return failure();
  shape.insert(shape.begin() + getAxis(), 1);
  return expectShape(*this, shape);
}

LogicalResult TransOp::verify() {
  SmallVector<int64_t> order(getOrder());
  ArrayRef<int64_t> shape = getShape(getSrc());
  if (!llvm::equal(llvm::seq<int64_t>(shape.size()), [&] {
        SmallVector<int64_t> sorted = order;
        llvm::sort(sorted);
        return sorted;
      }()))
    return emitOpError("requires a permutation of the dimensions");
  return expectShape(*this, applyPermutation(shape, order));
}

LogicalResult ReshapeOp::verify() {
  return expect(
      *this, getSrc().getType().getNumElements() == getType().getNumElements(),
      "the same number of elements");
}

LogicalResult CatOp::verify() {
  SmallVector<int64_t> shape(getShape(getLhs()));
  shape.front() *= 2;
  return expectShape(*this, shape);
}

LogicalResult JoinOp::verify() {
  SmallVector<int64_t> shape(getShape(getLhs()));
  shape.push_back(2);
  return expectShape(*this, shape);
}

LogicalResult SplitOp::verify() {
  ArrayRef<int64_t> shape = getShape(getSrc());
  if (shape.back() != 2)
    return emitOpError("requires a last dimension of 2");
  return expectShape(getLhs(), shape.drop_back());
}

LogicalResult GatherOp::verify() {
  SmallVector<int64_t> shape(getShape(getSrc()));
  ArrayRef<int64_t> indices = getShape(getIndices());
  if (failed(
          expectAxis(*this, getAxis(), std::min(shape.size(), indices.size()))))
    return failure();
  shape[getAxis()] = indices[getAxis()];
  return expectShape(*this, shape);
}

LogicalResult DotOp::verify() {
  ArrayRef<int64_t> a = getShape(getA()), b = getShape(getB());
  if (a.size() < 2 || a.size() > 3 || a.size() != b.size() ||
      a.drop_back(2) != b.drop_back(2) || a.back() != b[b.size() - 2])
    return emitOpError("requires matrices that can be multiplied");
  if (isFloat(getA()) != isFloat(getC()) || isFloat(getB()) != isFloat(getC()))
    return emitOpError("requires either floats or integers throughout");
  SmallVector<int64_t> shape(a);
  shape.back() = b.back();
  return expectShape(*this, shape);
}

LogicalResult PrintOp::verify() {
  return expect(*this, getIsSigned().size() == getArgs().size(),
                "a signedness for each operand");
}

static SmallVector<Type> getElementTypes(ValueRange values) {
  return llvm::map_to_vector(
      values, [](Value value) { return getElementTypeOrSelf(value); });
}

template <typename Return>
static LogicalResult verifyScalarRegion(Region &region, TypeRange arguments,
                                        TypeRange results) {
  Operation *op = region.getParentOp();
  if (op->getNumOperands() == 0 ||
      !llvm::equal(region.getArgumentTypes(), arguments))
    return op->emitOpError("requires a region that takes its elements");
  for (Block &block : region) {
    Operation *last = block.getTerminator();
    if (last->getNumSuccessors() == 0 &&
        (!isa<Return>(last) || !llvm::equal(last->getOperandTypes(), results)))
      return op->emitOpError("requires a region that returns its elements");
  }
  return success();
}

template <typename Return, typename Op>
static LogicalResult verifyAlongAxis(Op op, bool dropsAxis) {
  SmallVector<Type> elements = getElementTypes(op.getSrcs());
  SmallVector<Type> pairs = elements;
  pairs.append(elements);
  if (failed(verifyScalarRegion<Return>(op.getCombiner(), pairs, elements)))
    return failure();
  SmallVector<int64_t> shape(getShape(op.getSrcs().front()));
  if (failed(expectAxis(op, op.getAxis(), shape.size())))
    return failure();
  if (dropsAxis)
    shape.erase(shape.begin() + op.getAxis());
  for (Value result : op.getOutputs())
    if (failed(expectShape(result, shape)))
      return failure();
  return expect(op, getElementTypes(op.getOutputs()) == elements,
                "a result like each operand");
}

LogicalResult ReduceOp::verifyRegions() {
  return verifyAlongAxis<ReduceReturnOp>(*this, /*dropsAxis=*/true);
}

LogicalResult ScanOp::verifyRegions() {
  return verifyAlongAxis<ScanReturnOp>(*this, /*dropsAxis=*/false);
}

LogicalResult MapOp::verifyRegions() {
  if (getPack() > getBody().getNumArguments() ||
      getShape(getSrcs().front()).back() % getPack() != 0)
    return emitOpError("requires a pack that divides the last dimension");
  auto packed = [&](ValueRange values) {
    SmallVector<Type> types;
    for (Type element : getElementTypes(values))
      types.append(getPack(), element);
    return types;
  };
  return verifyScalarRegion<MapReturnOp>(getBody(), packed(getSrcs()),
                                         packed(getOutputs()));
}

LogicalResult LoadOp::verify() {
  return expect(*this, getMask() || !getOther(), "a mask where it has `other`");
}

void LoadOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  if (getIsVolatile())
    effects.emplace_back(MemoryEffects::Write::get());
}
