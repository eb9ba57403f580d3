#include "flagtree/Dialect/TT/Barriers.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace flagtree;
using namespace flagtree::tt;

#include "flagtree/Dialect/TT/TTDialect.cpp.inc"
#include "flagtree/Dialect/TT/TTEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "flagtree/Dialect/TT/TTAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "flagtree/Dialect/TT/TTTypes.cpp.inc"

void TTDialect::initialize() {
  addAttributes<CachePolicyAttr>();
  addTypes<PointerType, DescriptorType>();
  addOperations<
#define GET_OP_LIST
#include "flagtree/Dialect/TT/TTOps.cpp.inc"
      >();
}

void tt::registerTTIRDialects(DialectRegistry &registry) {
  registry.insert<TTDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect,
                  ub::UBDialect>();
  registerBarrierDialects(registry);
}

Type PointerType::parse(AsmParser &parser) {
  Type pointee;
  Attribute addressSpace;
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseType(pointee) ||
      (succeeded(parser.parseOptionalComma()) &&
       parser.parseAttribute(addressSpace)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<PointerType>(location, parser.getContext(), pointee,
                                        addressSpace);
}

void PointerType::print(AsmPrinter &printer) const {
  printer << '<' << getPointee();
  if (getAddressSpace()) {
    printer << ", ";
    printer.printAttributeWithoutType(getAddressSpace());
  }
  printer << '>';
}

LogicalResult PointerType::verify(function_ref<InFlightDiagnostic()> emitError,
                                  Type pointee, Attribute) {
  if (pointee.isIntOrFloat() || isa<PointerType>(pointee))
    return success();
  return emitError() << "cannot point to " << pointee;
}

Type DescriptorType::parse(AsmParser &parser) {
  if (parser.parseLess())
    return {};
  bool spelledAsTensor = succeeded(parser.parseOptionalKeyword("tensor"));
  SmallVector<int64_t> shape;
  Type element;
  if ((spelledAsTensor && parser.parseLess()) ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) || (spelledAsTensor && parser.parseGreater()) ||
      parser.parseGreater())
    return {};
  auto block = parser.getChecked<RankedTensorType>(ArrayRef(shape), element,
                                                   Attribute());
  return block ? get(parser.getContext(), block, spelledAsTensor) : Type();
}

void DescriptorType::print(AsmPrinter &printer) const {
  printer << '<';
  if (getSpelledAsTensor()) {
    printer << getBlock();
  } else {
    printer.printDimensionList(getBlock().getShape());
    printer << 'x' << getBlock().getElementType();
  }
  printer << '>';
}

bool tt::hasTileShape(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getEncoding() || tensor.getRank() == 0)
    return false;
  int64_t elements = 1;
  for (int64_t size : tensor.getShape()) {
    if (size < 1 || size > kMaxTileElements / elements ||
        !llvm::isPowerOf2_64(size))
      return false;
    elements *= size;
  }
  return true;
}

Type tt::getMaskType(Type type) {
  return withElementType(type, IntegerType::get(type.getContext(), 1));
}

Type tt::getLoadedType(Type pointers) {
  // The parser asks before anything has verified that these are pointers.
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(pointers));
  return pointer ? withElementType(pointers, pointer.getPointee()) : pointers;
}

int64_t tt::getPointeeBytes(Type pointers) {
  Type pointee = getElementTypeOrSelf(getLoadedType(pointers));
  return isa<PointerType>(pointee) ? 8 : getElementBytes(pointee);
}
