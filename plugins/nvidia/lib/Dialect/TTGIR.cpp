// Reading and writing TritonGPU IR.

#include "Dialect/TTGIR.h"

using namespace mlir;
using namespace flagtree::ttg;

#include "TTGIRDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "TTGIRAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "TTGIRTypes.cpp.inc"

/// `8x8xf16`, and perhaps `, #layout`.
static RankedTensorType parseTile(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  Attribute layout;
  if (parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) ||
      (succeeded(parser.parseOptionalComma()) && parser.parseAttribute(layout)))
    return {};
  return parser.getChecked<RankedTensorType>(ArrayRef(shape), element, layout);
}

static void printTile(AsmPrinter &printer, RankedTensorType tile) {
  printer.printDimensionList(tile.getShape());
  printer << 'x' << tile.getElementType();
  if (tile.getEncoding())
    printer << ", " << tile.getEncoding();
}

namespace {
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &name) const override {
    auto layout = dyn_cast<LayoutAttr>(attribute);
    if (!layout)
      return AliasResult::NoAlias;
    name << layout.getKind();
    return AliasResult::FinalAlias;
  }
};

/// Stands in for `tt`, whose own operations take no tensors with layouts.
struct OpaqueTT : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OpaqueTT)

  explicit OpaqueTT(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<OpaqueTT>()) {
    context->allowUnregisteredDialects();
    allowUnknownOperations();
    allowUnknownTypes();
    addTypes<DescriptorType>();
  }

  static constexpr StringLiteral getDialectNamespace() { return "tt"; }

  Attribute parseAttribute(DialectAsmParser &parser, Type) const override {
    return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec(),
                           NoneType::get(getContext()));
  }

  Type parseType(DialectAsmParser &parser) const override {
    if (failed(parser.parseOptionalKeyword("tensordesc")))
      return OpaqueType::get(StringAttr::get(getContext(), getNamespace()),
                             parser.getFullSymbolSpec());
    if (parser.parseLess())
      return {};
    bool asTensor = succeeded(parser.parseOptionalKeyword("tensor"));
    if (asTensor && parser.parseLess())
      return {};
    RankedTensorType block = parseTile(parser);
    if (!block || (asTensor && parser.parseGreater()) || parser.parseGreater())
      return {};
    return DescriptorType::get(getContext(), block, asTensor);
  }

  void printType(Type type, DialectAsmPrinter &printer) const override {
    auto descriptor = cast<DescriptorType>(type);
    printer << "tensordesc<";
    if (descriptor.getSpelledAsTensor())
      printer << descriptor.getBlock();
    else
      printTile(printer, descriptor.getBlock());
    printer << '>';
  }
};
} // namespace

void TTGDialect::initialize() {
  allowUnknownOperations();
  addAttributes<LayoutAttr>();
  addTypes<MemDescType>();
  addInterfaces<Aliases>();
}

void flagtree::ttg::registerTTGIRDialects(DialectRegistry &registry) {
  registry.insert<TTGDialect, OpaqueTT, arith::ArithDialect, LLVM::LLVMDialect,
                  scf::SCFDialect>();
}

Attribute TTGDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  StringRef kind;
  NamedAttrList fields;
  if (parser.parseKeyword(&kind) ||
      (succeeded(parser.parseOptionalLess()) &&
       (parser.parseOptionalAttrDict(fields) || parser.parseGreater())))
    return {};
  return LayoutAttr::get(getContext(), kind, fields.getAttrs());
}

void TTGDialect::printAttribute(Attribute attribute,
                                DialectAsmPrinter &printer) const {
  auto layout = cast<LayoutAttr>(attribute);
  printer << layout.getKind();
  if (layout.getKeys().empty())
    return;
  printer << "<{";
  llvm::interleaveComma(llvm::zip_equal(layout.getKeys(), layout.getValues()),
                        printer, [&](auto field) {
                          printer
                              << cast<StringAttr>(std::get<0>(field)).getValue()
                              << " = ";
                          printer.printAttributeWithoutType(std::get<1>(field));
                        });
  printer << "}>";
}

Type MemDescType::parse(AsmParser &parser) {
  RankedTensorType tile;
  Attribute space;
  if (parser.parseLess() || !(tile = parseTile(parser)) ||
      parser.parseComma() || parser.parseAttribute(space))
    return {};
  bool isMutable = false;
  SmallVector<int64_t> allocShape;
  while (succeeded(parser.parseOptionalComma()))
    if (succeeded(parser.parseOptionalKeyword("mutable")))
      isMutable = true;
    else if (parser.parseDimensionList(allocShape, /*allowDynamic=*/false,
                                       /*withTrailingX=*/false))
      return {};
  if (parser.parseGreater())
    return {};
  return get(parser.getContext(), tile, space, isMutable, allocShape);
}

void MemDescType::print(AsmPrinter &printer) const {
  printer << '<';
  printTile(printer, getTile());
  printer << ", " << getSpace();
  if (getIsMutable())
    printer << ", mutable";
  if (!getAllocShape().empty()) {
    printer << ", ";
    printer.printDimensionList(getAllocShape());
  }
  printer << '>';
}
