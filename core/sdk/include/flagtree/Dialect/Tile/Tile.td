#ifndef FLAGTREE_DIALECT_TILE_TILE_TD
#define FLAGTREE_DIALECT_TILE_TILE_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let summary = "What tile IR needs beyond linalg, tensor, arith, math and scf";
  let description = [{
    Addresses are `i64` byte addresses. Within one program, accesses happen in
    program order, each as a whole: a load sees every earlier store and no
    later one, whichever arguments their addresses come from. Lanes that are
    masked off are never read or written.

    Other programs see that order at a barrier, an atomic or a volatile load:
    no access moves across one. `flagtree-delay-loads` keeps to that.
  }];
  let cppNamespace = "::flagtree::tile";
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

class Tile_ScalarOrTileOf<Type element>
    : AnyTypeOf<[element, StaticShapeTensorOf<[element]>]>;
def Tile_Addresses : Tile_ScalarOrTileOf<I64>;
def Tile_Mask : Tile_ScalarOrTileOf<I1>;

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

// A window is the elements `lower[d] <= i[d] < upper[d]` of a tile whose
// element `i` lies `sum(strides[d] * i[d])` elements from `base`. Bounds are
// within the tile. The window is only meaningful where `guard` holds;
// otherwise `fallback` does the access. It is empty if the guard is proven.
class Tile_WindowOp<string mnemonic, dag data, list<Trait> traits>
    : Tile_Op<mnemonic, traits # [SameVariadicOperandSize,
                                  RecursiveMemoryEffects]> {
  let arguments = !con(data, (ins I64:$base, Variadic<I64>:$strides,
                                  Variadic<I64>:$lower, Variadic<I64>:$upper,
                                  I1:$guard));
  let regions = (region MaxSizedRegion<1>:$fallback);
  let hasVerifier = 1;
  string windowFormat = [{
    $base `strides` `[` $strides `]` `from` `[` $lower `]` `to` `[` $upper `]`
  }];
  string fallbackFormat = " `if` $guard (`else` $fallback^)? attr-dict ";
}

def Tile_LoadOp : Tile_WindowOp<"load", (ins AnyType:$padding), [
    MemoryEffects<[MemRead]>,
    TypesMatchWith<"padding is an element", "result", "padding",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "Reads a strided window, and pads the rest of the tile";
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat =
      windowFormat # "`pad` $padding" # fallbackFormat # "`:` type($result)";
}

def Tile_StoreOp : Tile_WindowOp<"store", (ins AnyStaticShapeTensor:$value),
                                 [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a strided window; the fallback receives the tile";
  let assemblyFormat =
      "$value `,`" # windowFormat # fallbackFormat # "`:` type($value)";
}

def Tile_GatherOp : Tile_Op<"gather", [SameOperandsAndResultShape,
    AllTypesMatch<["other", "result"]>,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Reads each active lane from its own address";
  let arguments = (ins Tile_Addresses:$addresses, Tile_Mask:$mask,
                       AnyType:$other, UnitAttr:$isVolatile);
  let results = (outs AnyType:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

def Tile_ScatterOp
    : Tile_Op<"scatter", [SameOperandsShape, MemoryEffects<[MemWrite]>]> {
  let summary = "Writes each active lane to its own address";
  let arguments = (ins Tile_Addresses:$addresses, Tile_Mask:$mask,
                       AnyType:$value);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
}

def Tile_AtomicOp : Tile_Op<"atomic", [SameOperandsAndResultShape,
                                       MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Updates each active lane atomically, and returns what it held";
  let description = [{
    `update` takes the old element and one of each input, and yields the new
    one. Updates are sequentially consistent, which satisfies every ordering
    and scope of Triton's. Inactive lanes return zero.
  }];
  let arguments = (ins Tile_Addresses:$addresses, Tile_Mask:$mask,
                       Variadic<AnyType>:$inputs);
  let results = (outs AnyType:$result);
  let regions = (region SizedRegion<1>:$update);
  let assemblyFormat =
      "operands $update attr-dict `:` functional-type(operands, results)";
}

class Tile_AlongAxisOp<string mnemonic, dag attributes>
    : Tile_Op<mnemonic, [RecursiveMemoryEffects, SameOperandsShape]> {
  let arguments = !con((ins Variadic<AnyStaticShapeTensor>:$inputs,
                            I64Attr:$axis), attributes);
  let results = (outs Variadic<AnyType>:$outputs);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `along` $axis $combiner attr-dict
    `:` functional-type(operands, results)
  }];
}

def Tile_ReduceOp : Tile_AlongAxisOp<"reduce", (ins)> {
  let summary = "Reduces one axis with an associative combiner";
  let description = [{
    Unlike `linalg.reduce`, it needs no neutral element: Triton's combiners
    come without one. Reducing the only axis gives scalars.
  }];
}

def Tile_ScanOp : Tile_AlongAxisOp<"scan", (ins UnitAttr:$reverse)> {
  let summary = "Inclusive scan of one axis with an associative combiner";
}

def Tile_HistogramOp : Tile_Op<"histogram", [Pure, SameOperandsShape]> {
  let summary = "Counts active lanes by value, ignoring those without a bin";
  let arguments = (ins AnyStaticShapeTensor:$input, Tile_Mask:$mask);
  let results = (outs 1DTensorOf<[AnySignlessInteger]>:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

def Tile_MathOp : Tile_Op<"math", [Pure] # ElementwiseMappable.traits> {
  let summary = "A libdevice function that the math dialect lacks";
  let description = [{
    `function` is its name without `__nv_`, such as `lgammaf` or `fadd_rd`.
  }];
  let arguments = (ins StrAttr:$function, Variadic<AnyType>:$inputs);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $function `(` $inputs `)` attr-dict `:` functional-type(operands, results)
  }];
}

def Tile_BarrierOp : Tile_Op<"barrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Completes this program's earlier accesses before its later ones";
  let assemblyFormat = "attr-dict";
}

// The passes that plan tiles make the next five operations.

def Tile_ProtectOp : Tile_Op<"protect", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Copies a delayed load now, if the next store may change it";
  let arguments = (ins AnyStaticShapeTensor:$tile, I1:$overlaps);
  let assemblyFormat = "$tile `if` $overlaps attr-dict `:` type($tile)";
}

def Tile_BufferOp : Tile_Op<"buffer", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Memory for copies of a tile, until the end of the block";
  let arguments = (ins I64Attr:$copies, TypeAttrOf<AnyStaticShapeTensor>:$tileType);
  let results = (outs I64:$handle);
  let assemblyFormat = "$copies `of` $tileType attr-dict";
}

def Tile_TakesBuffer : PredOpTrait<"takes a buffer",
    CPred<"getBuffer().getDefiningOp<BufferOp>()">>;

def Tile_WriteOp : Tile_Op<"write", [Tile_TakesBuffer, MemoryEffects<[MemWrite]>]> {
  let summary = "Fills one copy in a buffer";
  let description = [{
    If `early`, the tile may be computed there in the first place.
  }];
  let arguments = (ins AnyStaticShapeTensor:$tile, I64:$buffer, I64:$copy,
                       UnitAttr:$early);
  let assemblyFormat = [{
    (`early` $early^)? $tile `to` $buffer `[` $copy `]` attr-dict `:` type($tile)
  }];
}

def Tile_ReadOp : Tile_Op<"read", [Tile_TakesBuffer, MemoryEffects<[MemRead]>]> {
  let summary = "One copy in a buffer, which stays the same while it is used";
  let arguments = (ins I64:$buffer, I64:$copy);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$buffer `[` $copy `]` attr-dict `:` type($result)";
}

def Tile_SpillAreaOp : Tile_Op<"spill_area", [MemoryEffects<[MemAlloc]>]> {
  let summary = "The address of global memory that this program has to itself";
  let arguments = (ins I64Attr:$bytes);
  let results = (outs I64:$address);
  let assemblyFormat = "$bytes attr-dict";
}

def Tile_ClockOp : Tile_Op<"clock"> {
  let summary = "Nanoseconds since some fixed moment";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_PrintOp : Tile_Op<"print", [MemoryEffects<[MemWrite]>]> {
  let summary = "Prints a line for each element of `value`, or one without it";
  let arguments = (ins StrAttr:$prefix, Optional<AnyType>:$value,
                       UnitAttr:$isSigned, UnitAttr:$hex);
  let assemblyFormat = "$prefix attr-dict (`,` $value^ `:` type($value))?";
}

def Tile_ObserveOp : Tile_Op<"observe", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Shows integers to the sanitizer, which may answer with a mask";
  let description = [{
    Only a backend that runs on the host makes this operation, for itself.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let results = (outs Optional<Tile_Mask>:$answer);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

#endif // FLAGTREE_DIALECT_TILE_TILE_TD
