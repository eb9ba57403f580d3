// RUN: flagtree-opt %s --flagtree-cpu-share-loops | FileCheck %s

// CHECK-LABEL: func.func @kernel
// CHECK: llvm.store %{{.*}} : !llvm.struct<(ptr)>
// CHECK: %[[LOOP:.*]] = llvm.mlir.addressof @loop
// CHECK: llvm.call @flagtree_share_loop(%[[LOOP]],
// CHECK-NOT: scf.for
// CHECK-LABEL: llvm.func internal @loop
// CHECK: %[[FIRST:.*]] = arith.muli %arg1
// CHECK: %[[END:.*]] = arith.muli %arg2
// CHECK: scf.for %{{.*}} = %[[FIRST]] to %[[END]]
func.func @kernel(%data: !llvm.ptr, %count: i64) {
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  scf.for %i = %c0 to %count step %c16 : i64 {
    %at = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    llvm.store %i, %at : i64, !llvm.ptr
  } {flagtree.shared = 512 : i64}
  return
}
