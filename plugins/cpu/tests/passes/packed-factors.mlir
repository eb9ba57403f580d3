// RUN: flagtree-opt %s -flagtree-cpu-choose-dots=routines=avx2_f32 -flagtree-cpu-plan-tiles -flagtree-delay-loads -flagtree-cpu-emit-loops | FileCheck %s

// What comes before the dot drops packed factors, and what follows it does not.
// CHECK-LABEL: @flagtree_kernel
// CHECK: llvm.call @flagtree_forget_packed
// CHECK-NEXT: llvm.fence
// CHECK: llvm.call @flagtree_dot_keeping_avx2_f32
// CHECK-NOT: flagtree_forget_packed
func.func @square(%in: i64, %out: i64, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  tile.barrier
  %a = tile.load %in strides[%c64, %c1] from[%c0, %c0] to[%c64, %c64] pad %zero if %true : tensor<64x64xf32>
  %c = linalg.matmul ins(%a, %a : tensor<64x64xf32>, tensor<64x64xf32>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  tile.store %c, %out strides[%c64, %c1] from[%c0, %c0] to[%c64, %c64] if %true : tensor<64x64xf32>
  return
}
