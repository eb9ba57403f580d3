// RUN: flagtree-opt %s -flagtree-isolate-sums | FileCheck %s

// CHECK-LABEL: @bias
// CHECK: %[[ZERO:.*]] = arith.constant dense<0.0
// CHECK: %[[PRODUCT:.*]] = linalg.matmul {{.*}} outs(%[[ZERO]]
// CHECK: arith.addf %arg0, %[[PRODUCT]]
func.func @bias(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %0 = linalg.matmul ins(%x, %x : tensor<16x16xf32>, tensor<16x16xf32>) outs(%x : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %0 : tensor<16x16xf32>
}
