// RUN: flagtree-opt %s -flagtree-cpu-convert-to-llvm | FileCheck %s

// CHECK: llvm.mlir.global private constant @[[TEXT:.*]]("k.py:3: negative\00")
// CHECK: llvm.cond_br %arg0, ^{{.*}}, ^[[FAILED:.*]]
// CHECK: ^[[FAILED]]:
// CHECK-NEXT: llvm.mlir.addressof @[[TEXT]]
// CHECK: llvm.return
func.func @kernel(%holds: i1) -> !llvm.ptr {
  cf.assert %holds, "k.py:3: negative"
  %null = llvm.mlir.zero : !llvm.ptr
  return %null : !llvm.ptr
}
