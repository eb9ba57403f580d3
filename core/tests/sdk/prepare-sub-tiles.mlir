// RUN: flagtree-opt %s -flagtree-prepare-sub-tiles | FileCheck %s

// CHECK-LABEL: @other
// CHECK: %[[LOADED:.*]] = tile.gather %arg0, %arg1, %cst
// CHECK: arith.select %arg1, %[[LOADED]], %arg2
func.func @other(%at: tensor<8xi64>, %mask: tensor<8xi1>, %other: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tile.gather %at, %mask, %other : (tensor<8xi64>, tensor<8xi1>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
