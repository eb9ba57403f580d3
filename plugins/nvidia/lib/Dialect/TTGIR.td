// Enough of TritonGPU IR to read any release's in MLIR's generic form. Its
// operations stay unregistered. Layouts and the types that hold them are
// declared, as their text refers to aliases.

#ifndef FLAGTREE_NVIDIA_DIALECT_TTGIR_TD
#define FLAGTREE_NVIDIA_DIALECT_TTGIR_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def TTG_Dialect : Dialect {
  let name = "ttg";
  let summary = "Triton's GPU IR, read from text and written back as text";
  let cppNamespace = "::flagtree::ttg";
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &,
                                     ::mlir::Type) const override;
    void printAttribute(::mlir::Attribute,
                        ::mlir::DialectAsmPrinter &) const override;
  }];
  let useDefaultTypePrinterParser = 1;
}

// `#ttg.kind<{key = value, ...}>`, or `#ttg.kind`.
def TTG_LayoutAttr : AttrDef<TTG_Dialect, "Layout"> {
  let attrName = "ttg.layout";
  let parameters = (ins StringRefParameter<>:$kind, "::mlir::ArrayAttr":$keys,
                        "::mlir::ArrayAttr":$values);
  let extraClassDeclaration = [{
    static LayoutAttr get(::mlir::MLIRContext *context, ::llvm::StringRef kind,
                          ::llvm::ArrayRef<::mlir::NamedAttribute> fields);
    /// Null if there is no such field.
    ::mlir::Attribute lookup(::llvm::StringRef key) const;
  }];
}

def TTG_MemDescType : TypeDef<TTG_Dialect, "MemDesc"> {
  let mnemonic = "memdesc";
  let summary = "view of shared memory";
  let parameters = (ins "::mlir::RankedTensorType":$tile,
                        "::mlir::Attribute":$space, "bool":$isMutable,
                        ArrayRefParameter<"int64_t">:$allocShape);
  let hasCustomAssemblyFormat = 1;
}

// Belongs to the dialect that stands in for `tt` beside this one.
def TTG_DescriptorType : TypeDef<TTG_Dialect, "Descriptor"> {
  let typeName = "tt.tensordesc";
  let parameters = (ins "::mlir::RankedTensorType":$block,
                        "bool":$spelledAsTensor);
}

#endif // FLAGTREE_NVIDIA_DIALECT_TTGIR_TD
