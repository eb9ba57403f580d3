// Operations of bishengir-compile, spelled as its LLVM 19 reads them. MLIR 22
// lacks some of them, and prints the others differently.

#ifndef FLAGTREE_ASCEND_VENDOR_TD
#define FLAGTREE_ASCEND_VENDOR_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Vendor_Dialect<string dialectName> : Dialect {
  let name = dialectName;
  let cppNamespace = "::flagtree::ascend";
}
def Vendor_Bufferization : Vendor_Dialect<"bufferization">;

def Vendor_Annotation : Vendor_Dialect<"annotation">;
def Vendor_HFusion : Vendor_Dialect<"hfusion">;
def Vendor_HIVM : Vendor_Dialect<"hivm">;

def Vendor_ToTensorOp : Op<Vendor_Bufferization, "to_tensor", [
    TypesMatchWith<"the tensor is like the buffer", "buffer", "result",
                   "::mlir::memref::getTensorTypeFromMemRefType($_self)">]> {
  let summary = "What an on-chip buffer holds, which is not written again";
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$buffer);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$buffer `restrict` `writable` attr-dict `:` type($buffer)";
}

def Vendor_ToMemrefOp : Op<Vendor_Bufferization, "to_memref", [Pure,
    TypesMatchWith<"the tensor is like the buffer", "result", "tensor",
                   "::mlir::memref::getTensorTypeFromMemRefType($_self)">]> {
  let summary = "The buffer that holds a tensor, for reading";
  let arguments = (ins AnyRankedTensor:$tensor);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$tensor `read_only` attr-dict `:` type($result)";
}

def Vendor_MaterializeOp
    : Op<Vendor_Bufferization, "materialize_in_destination"> {
  let summary = "Copies a tensor to global memory";
  let arguments = (ins AnyRankedTensor:$source,
                       Arg<AnyMemRef, "", [MemWrite]>:$target);
  let assemblyFormat = [{
    $source `in` `writable` $target attr-dict
    `:` functional-type(operands, results)
  }];
}

def Vendor_PickOp : Op<Vendor_HFusion, "gather", [Pure]> {
  let summary = "The elements of a tensor at other positions along one axis";
  let arguments = (ins AnyRankedTensor:$source, AnyRankedTensor:$indices,
                       AnyRankedTensor:$empty, I64Attr:$axis);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    attr-dict `ins` `(` $source `,` $indices `:` type($source) `,` type($indices) `)`
    `outs` `(` $empty `:` type($empty) `)` `axis` `=` $axis `->` type($result)
  }];
}

def Vendor_SubBlockOp : Op<Vendor_HIVM, "hir.get_sub_block_idx", [Pure]> {
  let summary = "Which of a cube core's two vector cores this is";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict `->` type($result)";
}

def Vendor_MeetOp : Op<Vendor_HIVM, "hir.sync_block"> {
  let summary = "Waits for the other vector core, and for the copies of both";
  let assemblyFormat = [{
    `[` `<` `ALL_SUB_VECTOR` `>` `]` `tvector_pipe` `=` `<` `PIPE_ALL` `>` attr-dict
  }];
}

def Vendor_MarkOp : Op<Vendor_Annotation, "mark"> {
  let summary = "Uses a value, and does nothing. Without attributes it would be folded";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

#endif // FLAGTREE_ASCEND_VENDOR_TD
