// The chip's own operations. Its arithmetic is that of `arith` and `math`.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Chip_Dialect : Dialect {
  let name = "chip";
  let cppNamespace = "::flagtree::vendor";
}

// A block copy moves the elements `lower[d] <= i[d] < upper[d]` of a tile in the
// scratchpad. Element `i` lies `sum(strides[d] * i[d])` elements from `address`.
class Chip_CopyOp<string mnemonic, dag data, Trait effects>
    : Op<Chip_Dialect, mnemonic, [SameVariadicOperandSize, effects]> {
  let arguments = !con(data, (ins I64:$address, Variadic<I64>:$strides,
                                  Variadic<I64>:$lower, Variadic<I64>:$upper));
  string blockFormat = [{
    $data `at` $address `strides` `[` $strides `]` `from` `[` $lower `]` `to` `[` $upper `]`
    attr-dict `:` type($data)
  }];
}

def Chip_CopyInOp : Chip_CopyOp<"copy_in", (ins AnyType:$data), MemoryEffects<[MemRead]>> {
  let summary = "Copies a block from global memory, and fills the rest of the tile with `data`";
  let results = (outs AnyStaticShapeTensor:$tile);
  let assemblyFormat = blockFormat # "`->` type($tile)";
}

def Chip_CopyOutOp
    : Chip_CopyOp<"copy_out", (ins AnyStaticShapeTensor:$data), MemoryEffects<[MemWrite]>> {
  let summary = "Copies a block to global memory";
  let assemblyFormat = blockFormat;
}
