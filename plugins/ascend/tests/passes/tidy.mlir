// RUN: flagtree-opt %s -flagtree-ascend-tidy | FileCheck %s

// CHECK-LABEL: @filled_twice
// CHECK: linalg.fill
// CHECK-NEXT: arith.addf
// CHECK: linalg.fill
// CHECK-NEXT: arith.mulf
func.func @filled_twice(%x: tensor<64xf32>) -> tensor<64xf32> {
  %two = arith.constant dense<2.0> : tensor<64xf32>
  %0 = arith.addf %x, %two : tensor<64xf32>
  %1 = arith.mulf %0, %two : tensor<64xf32>
  return %1 : tensor<64xf32>
}
