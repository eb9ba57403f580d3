// The operations of TTIR. Only attributes that we interpret, or that have a
// syntax of their own, are declared: the others travel in `attr-dict`.

#ifndef FLAGTREE_DIALECT_TT_TT_TD
#define FLAGTREE_DIALECT_TT_TT_TD

include "flagtree/Dialect/TT/TTBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TT_Op<string mnemonic, list<Trait> traits = []>
    : Op<TT_Dialect, mnemonic, traits>;

// `to` has the type that `function` derives from `from`'s.
class TT_Follows<string to, string function, string from>
    : TypesMatchWith<to # " matches " # from, from, to,
                     "::flagtree::tt::" # function # "($_self)">;

// The same for an optional `to`.
class TT_FollowsIfPresent<string to, string function, string from>
    : OptionalTypesMatchWith<to # " matches " # from, from, to,
                             "::flagtree::tt::" # function # "($_self)">;

defvar TT_UnaryFormat = "$src attr-dict `:` type($src) `->` type($result)";

//===-- Functions ---------------------------------------------------------===//

def TT_FuncOp : TT_Op<"func", [FunctionOpInterface, IsolatedFromAbove,
                               HasParent<"::mlir::ModuleOp">]> {
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region MinSizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    ::mlir::Region *getCallableRegion() { return &getBody(); }
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() {
      return getFunctionType().getInputs();
    }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() {
      return getFunctionType().getResults();
    }
  }];
}

def TT_CallOp : TT_Op<"call"> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let assemblyFormat =
      "$callee `(` $args `)` attr-dict `:` functional-type($args, results)";
}

class TT_Terminator<string mnemonic, string parent>
    : TT_Op<mnemonic, [Pure, ReturnLike, Terminator, HasParent<parent>]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def TT_ReturnOp : TT_Terminator<"return", "FuncOp">;

class TT_GridQuery<string mnemonic> : TT_Op<mnemonic, [Pure]> {
  let arguments = (ins TT_Axis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict `:` type($result)";
}

def TT_ProgramIdOp : TT_GridQuery<"get_program_id">;
def TT_NumProgramsOp : TT_GridQuery<"get_num_programs">;

//===-- Elementwise -------------------------------------------------------===//

class TT_Cast<string mnemonic, Type from, Type to>
    : TT_Op<mnemonic, [Pure, Elementwise]> {
  let arguments = (ins from:$src);
  let results = (outs to:$result);
  let assemblyFormat = TT_UnaryFormat;
}

def TT_IntToPtrOp : TT_Cast<"int_to_ptr", TT_Addresses, TT_Pointers>;
def TT_PtrToIntOp : TT_Cast<"ptr_to_int", TT_Pointers, TT_Addresses>;
def TT_BitcastOp : TT_Cast<"bitcast", TT_Values, TT_Values> {
  let hasVerifier = 1;
}

def TT_FpToFpOp : TT_Op<"fp_to_fp", [Pure, Elementwise]> {
  let arguments = (ins TT_Floats:$src, OptionalAttr<TT_Rounding>:$rounding);
  let results = (outs TT_Floats:$result);
  let assemblyFormat = [{
    $src attr-dict (`,` `rounding` `=` $rounding^)?
    `:` type($src) `->` type($result)
  }];
}

class TT_Arithmetic<string mnemonic, Type type>
    : TT_Op<mnemonic, [Pure, Elementwise, SameOperandsAndResultType]> {
  let results = (outs type:$result);
}

class TT_Binary<string mnemonic, Type type> : TT_Arithmetic<mnemonic, type> {
  let arguments = (ins type:$lhs, type:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

def TT_PreciseDivOp : TT_Binary<"precise_divf", TT_Floats>;
def TT_ApproxDivOp : TT_Binary<"approx_divf", TT_Floats>;
def TT_MulHighOp : TT_Binary<"mulhiui", TT_Ints>;

def TT_PreciseSqrtOp : TT_Arithmetic<"precise_sqrt", TT_Floats> {
  let arguments = (ins TT_Floats:$src);
  let assemblyFormat = "$src attr-dict `:` type($result)";
}

def TT_ClampOp : TT_Arithmetic<"clampf", TT_Floats> {
  let arguments = (ins TT_Floats:$src, TT_Floats:$min, TT_Floats:$max,
                       TT_NanPropagation:$propagateNan);
  let assemblyFormat = [{
    $src `,` $min `,` $max `,` `propagateNan` `=` $propagateNan attr-dict
    `:` type($result)
  }];
}

def TT_AddPtrOp : TT_Op<"addptr", [Pure, SameOperandsAndResultShape,
                                   AllTypesMatch<["ptr", "result"]>]> {
  let arguments = (ins TT_Pointers:$ptr, TT_Ints:$offset);
  let results = (outs TT_Pointers:$result);
  let assemblyFormat =
      "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)";
}

def TT_ExternOp : TT_Op<"extern_elementwise", [SameOperandsAndResultShape]> {
  let arguments = (ins Variadic<TT_Values>:$args, StrAttr:$symbol);
  let results = (outs TT_Values:$result);
  let assemblyFormat = "$args attr-dict `:` functional-type($args, $result)";
}

def TT_InlineAsmOp : TT_Op<"elementwise_inline_asm"> {
  let arguments = (ins StrAttr:$asm_string, Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>:$outputs);
  let assemblyFormat =
      "$asm_string attr-dict ($args^ `:` type($args))? `->` type($outputs)";
}

def TT_MapOp : TT_Op<"map_elementwise", [RecursiveMemoryEffects,
                                         SameOperandsAndResultShape]> {
  let arguments = (ins Variadic<TT_Tile>:$srcs,
                       ConfinedAttr<I32Attr, [IntPositive]>:$pack);
  let results = (outs Variadic<TT_Tile>:$outputs);
  let regions = (region MinSizedRegion<1>:$body);
  let hasRegionVerifier = 1;
}

def TT_MapReturnOp : TT_Terminator<"map_elementwise.return", "MapOp">;

//===-- Shapes ------------------------------------------------------------===//

def TT_MakeRangeOp : TT_Op<"make_range", [Pure]> {
  let arguments = (ins I32Attr:$start, I32Attr:$end);
  let results = (outs TT_TileOf<[I32]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

class TT_Rearrange<string mnemonic, dag ins>
    : TT_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = ins;
  let results = (outs TT_Tile:$result);
  let assemblyFormat = TT_UnaryFormat;
  let hasVerifier = 1;
}

def TT_SplatOp : TT_Rearrange<"splat", (ins TT_Scalar:$src)> {
  let hasVerifier = 0;
}
def TT_BroadcastOp : TT_Rearrange<"broadcast", (ins TT_Tile:$src)>;
def TT_ExpandDimsOp
    : TT_Rearrange<"expand_dims", (ins TT_Tile:$src, I32Attr:$axis)>;
def TT_TransOp
    : TT_Rearrange<"trans", (ins TT_Tile:$src, DenseI32ArrayAttr:$order)>;

def TT_ReshapeOp : TT_Rearrange<"reshape",
    (ins TT_Tile:$src, UnitAttr:$allow_reorder, UnitAttr:$efficient_layout)> {
  let assemblyFormat = [{
    $src (`allow_reorder` $allow_reorder^)?
    (`efficient_layout` $efficient_layout^)?
    attr-dict `:` type($src) `->` type($result)
  }];
}

def TT_UnsplatOp : TT_Op<"unsplat", [Pure,
    TypesMatchWith<"result is an element", "src", "result",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let arguments = (ins TT_Tile:$src);
  let results = (outs TT_Scalar:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
}

class TT_Combine<string mnemonic> : TT_Op<mnemonic,
    [Pure, SameTypeOperands, SameOperandsAndResultElementType]> {
  let arguments = (ins TT_Tile:$lhs, TT_Tile:$rhs);
  let results = (outs TT_Tile:$result);
  let assemblyFormat =
      "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)";
  let hasVerifier = 1;
}

def TT_CatOp : TT_Combine<"cat">;
def TT_JoinOp : TT_Combine<"join">;

def TT_SplitOp : TT_Op<"split", [Pure, SameOperandsAndResultElementType,
                                 AllTypesMatch<["lhs", "rhs"]>]> {
  let arguments = (ins TT_Tile:$src);
  let results = (outs TT_Values:$lhs, TT_Values:$rhs);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($lhs)";
  let hasVerifier = 1;
}

def TT_GatherOp : TT_Op<"gather", [Pure,
    AllElementTypesMatch<["src", "result"]>,
    AllShapesMatch<["indices", "result"]>]> {
  let arguments = (ins TT_Tile:$src, TT_IntTile:$indices, I32Attr:$axis);
  let results = (outs TT_Tile:$result);
  let assemblyFormat =
      "$src `[` $indices `]` attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

//===-- Reductions and products -------------------------------------------===//

class TT_AlongAxis<string mnemonic, dag attributes>
    : TT_Op<mnemonic, [RecursiveMemoryEffects, SameOperandsShape]> {
  let arguments = !con((ins Variadic<TT_Tile>:$srcs, I32Attr:$axis), attributes);
  let results = (outs Variadic<TT_Values>:$outputs);
  let regions = (region SizedRegion<1>:$combiner);
  let hasRegionVerifier = 1;
}

def TT_ReduceOp : TT_AlongAxis<"reduce", (ins)>;
def TT_ReduceReturnOp : TT_Terminator<"reduce.return", "ReduceOp">;
def TT_ScanOp : TT_AlongAxis<"scan", (ins BoolAttr:$reverse)>;
def TT_ScanReturnOp : TT_Terminator<"scan.return", "ScanOp">;

def TT_HistogramOp : TT_Op<"histogram",
    [Pure, TT_FollowsIfPresent<"mask", "getMaskType", "src">]> {
  let arguments = (ins TT_IntTile:$src, Optional<TT_Bools>:$mask);
  let results = (outs TT_IntTile:$result);
  let assemblyFormat =
      "$src (`,` $mask^)? attr-dict `:` type($src) `->` type($result)";
}

def TT_DotOp : TT_Op<"dot", [Pure, AllTypesMatch<["c", "result"]>]> {
  let arguments = (ins TT_NumberTile:$a, TT_NumberTile:$b, TT_NumberTile:$c,
                       OptionalAttr<TT_Precision>:$inputPrecision);
  let results = (outs TT_NumberTile:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`,` `inputPrecision` `=` $inputPrecision^)? attr-dict
    `:` type($a) `*` type($b) `->` type($result)
  }];
  let hasVerifier = 1;
}

def TT_DotScaledOp : TT_Op<"dot_scaled", [Pure, AttrSizedOperandSegments,
                                          AllTypesMatch<["c", "result"]>]> {
  let arguments = (ins TT_NumberTile:$a, TT_NumberTile:$b,
                       TT_TileOf<[TT_Float]>:$c,
                       Optional<TT_NumberTile>:$a_scale,
                       Optional<TT_NumberTile>:$b_scale,
                       TT_ScaledFormat:$a_elem_type,
                       TT_ScaledFormat:$b_elem_type,
                       DefaultValuedAttr<BoolAttr, "true">:$lhs_k_pack,
                       DefaultValuedAttr<BoolAttr, "true">:$rhs_k_pack);
  let results = (outs TT_TileOf<[TT_Float]>:$result);
  let assemblyFormat = [{
    $a (`scale` $a_scale^)? `,` $b (`scale` $b_scale^)? `,` $c
    `lhs` `=` $a_elem_type `rhs` `=` $b_elem_type attr-dict
    `:` type($a) (`,` type($a_scale)^)? `*` type($b) (`,` type($b_scale)^)?
    `->` type($result)
  }];
}

//===-- Memory ------------------------------------------------------------===//

class TT_Access<string mnemonic, string value, list<Trait> traits = []>
    : TT_Op<mnemonic, traits # [
        TT_FollowsIfPresent<"mask", "getMaskType", "ptr">,
        TT_Follows<value, "getLoadedType", "ptr">]>;

defvar TT_CacheKeywords = (ins OptionalAttr<TT_CacheModifier>:$cache,
                               OptionalAttr<TT_Eviction>:$evict);
defvar TT_CacheFormat =
    "oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict)";
defvar TT_AtomicKeywords = (ins TT_Ordering:$sem, TT_Scope:$scope);

def TT_LoadOp : TT_Access<"load", "result", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    TT_FollowsIfPresent<"other", "getLoadedType", "ptr">]> {
  let arguments = !con((ins TT_Pointers:$ptr, Optional<TT_Bools>:$mask,
                            Optional<TT_Values>:$other,
                            DefaultValuedAttr<BoolAttr, "false">:$isVolatile),
                       TT_CacheKeywords);
  let results = (outs TT_Values:$result);
  let assemblyFormat = !strconcat("$ptr (`,` $mask^)? (`,` $other^)? ",
                                  TT_CacheFormat, " attr-dict `:` type($ptr)");
  let hasVerifier = 1;
}

def TT_StoreOp : TT_Access<"store", "value", [MemoryEffects<[MemWrite]>]> {
  let arguments = !con((ins TT_Pointers:$ptr, TT_Values:$value,
                            Optional<TT_Bools>:$mask), TT_CacheKeywords);
  let assemblyFormat = !strconcat("$ptr `,` $value (`,` $mask^)? ",
                                  TT_CacheFormat, " attr-dict `:` type($ptr)");
}

def TT_AtomicRMWOp
    : TT_Access<"atomic_rmw", "result", [AllTypesMatch<["value", "result"]>]> {
  let arguments = !con((ins TT_AtomicKind:$atomic_rmw_op, TT_Pointers:$ptr,
                            TT_Values:$value, Optional<TT_Bools>:$mask),
                       TT_AtomicKeywords);
  let results = (outs TT_Values:$result);
  let assemblyFormat = [{
    $atomic_rmw_op `,` $sem `,` $scope `,` $ptr `,` $value (`,` $mask^)?
    attr-dict `:` functional-type(operands, $result)
  }];
}

def TT_AtomicCASOp : TT_Op<"atomic_cas", [SameOperandsAndResultShape,
    AllTypesMatch<["expected", "value", "result"]>]> {
  let arguments = !con((ins TT_Pointers:$ptr, TT_Values:$expected,
                            TT_Values:$value), TT_AtomicKeywords);
  let results = (outs TT_Values:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr `,` $expected `,` $value
    attr-dict `:` functional-type(operands, $result)
  }];
}

def TT_AtomicLoadOp : TT_Access<"atomic_load", "result"> {
  let arguments = !con((ins TT_Pointers:$ptr, Optional<TT_Bools>:$mask),
                       TT_AtomicKeywords);
  let results = (outs TT_Values:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr (`,` $mask^)?
    attr-dict `:` functional-type(operands, $result)
  }];
}

def TT_AtomicStoreOp : TT_Access<"atomic_store", "value"> {
  let arguments = !con((ins TT_Pointers:$ptr, TT_Values:$value,
                            Optional<TT_Bools>:$mask), TT_AtomicKeywords);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr `,` $value (`,` $mask^)? attr-dict `:` type($ptr)
  }];
}

def TT_AtomicPollOp : TT_Op<"atomic_poll", [
    TT_Follows<"expected", "getLoadedType", "ptr">,
    TT_Follows<"result", "getMaskType", "ptr">]> {
  let arguments = !con((ins TT_Pointers:$ptr, TT_Ints:$expected,
                            Optional<I64>:$timeout), TT_AtomicKeywords);
  let results = (outs TT_Bools:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr `,` $expected (`timeout` $timeout^)? attr-dict
    `:` type($ptr) `,` type($expected) `->` type($result)
  }];
}

let assemblyFormat = "attr-dict" in {
def TT_GridWaitOp : TT_Op<"grid_dependency_wait">;
def TT_GridLaunchDependentsOp : TT_Op<"grid_dependency_launch_dependents">;
}

//===-- Tensor descriptors ------------------------------------------------===//

def TT_MakeDescriptorOp
    : TT_Op<"make_tensor_descriptor", [Pure, SameVariadicOperandSize]> {
  let arguments = (ins TT_PointerType:$base, Variadic<I32>:$shape,
                       Variadic<I64>:$strides);
  let results = (outs TT_DescriptorType:$result);
  let assemblyFormat = [{
    $base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict
    `:` type($base) `,` type($result)
  }];
}

def TT_DescriptorLoadOp : TT_Op<"descriptor_load"> {
  let arguments = !con((ins TT_DescriptorType:$desc, Variadic<I32>:$indices),
                       TT_CacheKeywords);
  let results = (outs TT_Tile:$result);
  let assemblyFormat = !strconcat("$desc `[` $indices `]` ", TT_CacheFormat,
      " attr-dict `:` qualified(type($desc)) `->` type($result)");
}

defvar TT_DescriptorWrite =
    (ins TT_DescriptorType:$desc, TT_Tile:$src, Variadic<I32>:$indices);
defvar TT_DescriptorWriteFormat = "$desc `[` $indices `]` `,` $src attr-dict "
                                  "`:` qualified(type($desc)) `,` type($src)";

def TT_DescriptorStoreOp : TT_Op<"descriptor_store"> {
  let arguments = TT_DescriptorWrite;
  let assemblyFormat = TT_DescriptorWriteFormat;
}

def TT_DescriptorReduceOp : TT_Op<"descriptor_reduce"> {
  let arguments = !con((ins TT_DescriptorReduction:$kind), TT_DescriptorWrite);
  let assemblyFormat = !strconcat("$kind `,` ", TT_DescriptorWriteFormat);
}

def TT_DescriptorGatherOp : TT_Op<"descriptor_gather"> {
  let arguments = (ins TT_DescriptorType:$desc, TT_IntTile:$rows, I32:$column);
  let results = (outs TT_Tile:$result);
  let assemblyFormat = [{
    $desc `[` $rows `,` $column `]` attr-dict
    `:` functional-type(operands, results)
  }];
}

def TT_DescriptorScatterOp : TT_Op<"descriptor_scatter"> {
  let arguments = (ins TT_DescriptorType:$desc, TT_IntTile:$rows, I32:$column,
                       TT_Tile:$src);
  let assemblyFormat =
      "$desc `[` $rows `,` $column `]` `,` $src attr-dict `:` type(operands)";
}

//===-- Debugging ---------------------------------------------------------===//

def TT_PrintOp : TT_Op<"print"> {
  let arguments = (ins StrAttr:$prefix, BoolAttr:$hex,
                       Variadic<TT_Values>:$args, DenseI32ArrayAttr:$isSigned);
  let assemblyFormat = "$prefix attr-dict (`:` $args^ `:` type($args))?";
  let hasVerifier = 1;
}

def TT_AssertOp : TT_Op<"assert"> {
  let arguments = (ins TT_Bools:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}

#endif // FLAGTREE_DIALECT_TT_TT_TD
