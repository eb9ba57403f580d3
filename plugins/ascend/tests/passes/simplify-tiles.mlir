// RUN: flagtree-opt %s -split-input-file -flagtree-ascend-simplify-tiles | FileCheck %s

// CHECK-LABEL: @bias
// CHECK: %[[ZERO:.*]] = arith.constant dense<0.0
// CHECK: %[[PRODUCT:.*]] = linalg.matmul {{.*}} outs(%[[ZERO]]
// CHECK: arith.addf %arg0, %[[PRODUCT]]
func.func @bias(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %0 = linalg.matmul ins(%x, %x : tensor<16x16xf32>, tensor<16x16xf32>) outs(%x : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %0 : tensor<16x16xf32>
}

// -----

// CHECK-LABEL: @other
// CHECK: %[[LOADED:.*]] = tile.gather %arg0, %arg1, %cst
// CHECK: arith.select %arg1, %[[LOADED]], %arg2
func.func @other(%at: tensor<8xi64>, %mask: tensor<8xi1>, %other: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tile.gather %at, %mask, %other : (tensor<8xi64>, tensor<8xi1>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
