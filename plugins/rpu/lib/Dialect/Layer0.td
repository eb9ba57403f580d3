#ifndef FLAGTREE_RPU_LAYER0_TD
#define FLAGTREE_RPU_LAYER0_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def RPU_Dialect : Dialect {
  let name = "rpu";
  let summary = "The part of the vendor's Layer0 interface that we emit";
  let description = [{
    A kernel is the code of each of 16 threads, which run in lockstep. Beside its
    scalars, each has vectors of 16 `f16` lanes. An `i32` *place* numbers one,
    and is the same in all threads. Bit `n` of a mask stands for lane `n`.
  }];
  let cppNamespace = "::flagtree::rpu";
}

class RPU_Op<string mnemonic, list<Trait> traits = []>
    : Op<RPU_Dialect, mnemonic, traits>;

// An `f16` stands for all lanes, and may differ between threads.
def RPU_Operand : AnyTypeOf<[I32, F16], "a place or a scalar">;
def RPU_Pointer : MemRefRankOf<[F16], [1]>;

class RPU_Enum<string name, list<string> spellings>
    : I32EnumAttr<name, name, !foreach(i, !range(spellings),
                                       I32EnumAttrCase<spellings[i], i>)> {
  let cppNamespace = "::flagtree::rpu";
}
def RPU_Opcode : RPU_Enum<"Opcode", ["add", "sub", "mul", "div", "max", "min", "exp",
                                     "log", "reciprocal", "sqrt_reciprocal"]>;
def RPU_ShuffleMode : RPU_Enum<"ShuffleMode", ["Bypass", "Psel", "Pselr", "Trs"]>;

def RPU_ThreadOp : RPU_Op<"thread", [Pure]> {
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def RPU_BlockOp : RPU_Op<"block", [Pure]> {
  let arguments = (ins ConfinedAttr<I32Attr, [IntNonNegative, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def RPU_BitsOp : RPU_Op<"bits", [Pure]> {
  let summary = "The bits of a scalar, with zeros above them";
  let arguments = (ins F16:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$value attr-dict";
}

def RPU_HalfOp : RPU_Op<"half", [Pure]> {
  let summary = "The scalar that has the low 16 of these bits";
  let arguments = (ins I32:$bits);
  let results = (outs F16:$result);
  let assemblyFormat = "$bits attr-dict";
}

def RPU_AllocOp : RPU_Op<"alloc"> {
  let summary = "The first of some consecutive vectors; even, if there are several";
  let arguments = (ins I64Attr:$count);
  let results = (outs Res<I32, "", [MemAlloc]>:$place);
  let assemblyFormat = "$count attr-dict";
}

def RPU_ComputeOp : RPU_Op<"compute"> {
  let summary = "Arithmetic on each lane. Lanes outside the mask keep their values";
  let arguments = (ins RPU_Opcode:$opcode, I32:$to, RPU_Operand:$lhs, RPU_Operand:$rhs,
                       Optional<I32>:$mask);
  let assemblyFormat = [{
    $opcode $to `,` $lhs `,` $rhs (`mask` $mask^)? attr-dict `:` type($lhs) `,` type($rhs)
  }];
}

def RPU_ShuffleOp : RPU_Op<"shuffle"> {
  let summary = "Copies, repeats a lane, rotates lanes, or swaps threads and lanes";
  let arguments = (ins RPU_ShuffleMode:$mode, I32:$to, RPU_Operand:$from, I32:$selector);
  let assemblyFormat = "$mode $to `,` $from `,` $selector attr-dict `:` type($from)";
}

def RPU_ExtractOp : RPU_Op<"extract", [MemoryEffects<[MemRead]>]> {
  let summary = "A lane, which is the same one in all threads";
  let arguments = (ins I32:$from, I32:$lane);
  let results = (outs F16:$result);
  let assemblyFormat = "$from `,` $lane attr-dict";
}

// The offset counts elements, and may differ between threads.
class RPU_TransferOp<string mnemonic> : RPU_Op<mnemonic> {
  let arguments = (ins I32:$vector, RPU_Pointer:$pointer, I32:$offset, Optional<I32>:$mask);
  let assemblyFormat = [{
    $vector `,` $pointer `[` $offset `]` (`mask` $mask^)? attr-dict `:` type($pointer)
  }];
}
def RPU_LoadOp : RPU_TransferOp<"load"> {
  let summary = "Reads consecutive elements. Lanes outside the mask become undefined";
}
def RPU_StoreOp : RPU_TransferOp<"store">;

def RPU_FenceOp : RPU_Op<"fence"> {
  let summary = "Waits for every store";
  let assemblyFormat = "attr-dict";
}

// A wide place is two vectors, which hold the halves of `f32` lanes.
def RPU_BeginSumOp : RPU_Op<"begin_sum"> {
  let summary = "Sets the matrix unit's `f32` accumulator to a seed, or to zero";
  let description = [{ Outputs will be multiplied by 2 to the power of `scale`. }];
  let arguments = (ins I32:$to, Optional<I32>:$seed, UnitAttr:$wideSeed, UnitAttr:$wide,
                       I32Attr:$scale);
  let assemblyFormat = "$to (`from` $seed^)? attr-dict";
}

def RPU_MultiplyOp : RPU_Op<"multiply"> {
  let summary = "Adds `lhs * transpose(rhs)` to the accumulator, and outputs that";
  let arguments = (ins I32:$to, I32:$lhs, I32:$rhs, UnitAttr:$wide);
  let assemblyFormat = "$to `,` $lhs `,` $rhs attr-dict";
}

#endif // FLAGTREE_RPU_LAYER0_TD
