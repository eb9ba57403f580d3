// Types and attributes of TTIR, in every spelling that a supported Triton
// release prints.

#ifndef FLAGTREE_DIALECT_TT_TTBASE_TD
#define FLAGTREE_DIALECT_TT_TTBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def TT_Dialect : Dialect {
  let name = "tt";
  let summary = "Triton's IR, read from text and written back as text";
  let cppNamespace = "::flagtree::tt";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def TT_PointerType : TypeDef<TT_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  // The address space is a number up to Triton 3.8, and then a name.
  let parameters = (ins "::mlir::Type":$pointee,
                        "::mlir::Attribute":$addressSpace);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def TT_DescriptorType : TypeDef<TT_Dialect, "Descriptor"> {
  let mnemonic = "tensordesc";
  let summary = "tensor descriptor";
  // `<tensor<8xf32>>` up to Triton 3.7, and then `<8xf32>`.
  let parameters = (ins "::mlir::RankedTensorType":$block,
                        "bool":$spelledAsTensor);
  let hasCustomAssemblyFormat = 1;
}

class TT_TileOf<list<Type> elements>
    : RankedTensorOf<elements, [CPred<"::flagtree::tt::hasTileShape($_self)">],
                     "power-of-two tile">;
class TT_ScalarOrTileOf<list<Type> elements>
    : AnyTypeOf<elements # [TT_TileOf<elements>]>;

def TT_Float : AnyTypeOf<[F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ,
                          F16, BF16, F32, F64]>;
def TT_Int : AnyTypeOf<[I1, I8, I16, I32, I64]>;

def TT_Bools : TT_ScalarOrTileOf<[I1]>;
def TT_Floats : TT_ScalarOrTileOf<[TT_Float]>;
def TT_Ints : TT_ScalarOrTileOf<[TT_Int]>;
def TT_Addresses : TT_ScalarOrTileOf<[I64]>;
def TT_Pointers : TT_ScalarOrTileOf<[TT_PointerType]>;
def TT_Values : TT_ScalarOrTileOf<[TT_Float, TT_Int, TT_PointerType]>;
def TT_Scalar : AnyTypeOf<[TT_Float, TT_Int, TT_PointerType]>;
def TT_Tile : TT_TileOf<[TT_Float, TT_Int, TT_PointerType]>;
def TT_IntTile : TT_TileOf<[TT_Int]>;
def TT_NumberTile : TT_TileOf<[TT_Float, TT_Int]>;

// Triton prints some enumerations as numbers, so `first` must match its own.
class TT_Enum<string name, int first, list<string> keywords>
    : I32EnumAttr<name, name, !foreach(i, !range(keywords),
          I32EnumAttrCase<!toupper(keywords[i]), !add(first, i), keywords[i]>)> {
  let cppNamespace = "::flagtree::tt";
}

def TT_Axis : TT_Enum<"Axis", 0, ["x", "y", "z"]>;
def TT_CacheModifier
    : TT_Enum<"CacheModifier", 1, ["none", "ca", "cg", "wb", "cs", "wt", "cv"]>;
def TT_Eviction
    : TT_Enum<"Eviction", 1, ["evict_normal", "evict_first", "evict_last"]>;
def TT_Ordering
    : TT_Enum<"Ordering", 1, ["relaxed", "acquire", "release", "acq_rel"]>;
def TT_Scope : TT_Enum<"Scope", 1, ["gpu", "cta", "sys"]>;
def TT_AtomicKind : TT_Enum<"AtomicKind", 1,
    ["and", "or", "xor", "add", "fadd", "max", "min", "umax", "umin", "exch"]>;
def TT_DescriptorReduction : TT_Enum<"DescriptorReduction", 1,
    ["add", "min", "max", "inc", "dec", "and", "or", "xor"]>;
def TT_Rounding : TT_Enum<"Rounding", 0, ["rtz", "rtne"]>;
def TT_NanPropagation : TT_Enum<"NanPropagation", 0, ["none", "all"]>;
def TT_Precision
    : TT_Enum<"Precision", 0, ["tf32", "tf32x3", "ieee", "bf16x3", "bf16x6"]>;
def TT_ScaledFormat : TT_Enum<"ScaledFormat", 0,
    ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"]>;

// From Triton 3.9, this replaces the keywords on loads and stores.
def TT_CachePolicyAttr : AttrDef<TT_Dialect, "CachePolicy"> {
  let mnemonic = "cache_policy";
  let parameters = (ins EnumParameter<TT_CacheModifier>:$cache_modifier,
                        EnumParameter<TT_Eviction>:$eviction_policy);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif // FLAGTREE_DIALECT_TT_TTBASE_TD
