// RUN: flagtree-opt %s -flagtree-cpu-plan-tiles -flagtree-delay-loads -flagtree-cpu-emit-loops | FileCheck %s

// The distance to prefetch at comes from the base with the next program's id.
// CHECK-LABEL: @flagtree_kernel
// CHECK: %[[NEXT_ID:.*]] = arith.addi %{{.*}}, %c1_i32
// CHECK: %[[WIDE:.*]] = arith.extsi %[[NEXT_ID]]
// CHECK: %[[OFFSET:.*]] = arith.muli %[[WIDE]]
// CHECK: %[[NEXT_BASE:.*]] = arith.addi %{{.*}}, %[[OFFSET]]
// CHECK: arith.subi %[[NEXT_BASE]]
// CHECK: llvm.intr.prefetch
func.func @below(%data: i64, %n: i64, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %ones = arith.constant dense<1.0> : tensor<64x64xf32>
  %wide = arith.extsi %x : i32 to i64
  %offset = arith.muli %wide, %n : i64
  %base = arith.addi %data, %offset : i64
  tile.store %ones, %base strides[%n, %c1] from[%c0, %c0] to[%c64, %c64] if %true : tensor<64x64xf32>
  return
}
