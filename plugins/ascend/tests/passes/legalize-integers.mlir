// RUN: flagtree-opt %s -flagtree-ascend-legalize-integers | FileCheck %s

// CHECK-LABEL: @corrected_quotient
// CHECK-COUNT-2: arith.divf
// CHECK-NOT: arith.divsi
func.func @corrected_quotient(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xi32> {
  %0 = arith.divsi %x, %y : tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: @there_and_back
// CHECK: arith.shli %arg0
// CHECK: arith.shrsi
func.func @there_and_back(%x: tensor<8xi32>) -> tensor<8xi32> {
  %0 = arith.trunci %x : tensor<8xi32> to tensor<8xi8>
  %1 = arith.extsi %0 : tensor<8xi8> to tensor<8xi32>
  return %1 : tensor<8xi32>
}

// CHECK-LABEL: @wide_selection
// CHECK: %[[LESS:.*]] = arith.cmpi
// CHECK-COUNT-2: arith.select %[[LESS]]
// CHECK: arith.ori
func.func @wide_selection(%i: tensor<8xi32>, %j: tensor<8xi32>, %x: tensor<8xi64>, %y: tensor<8xi64>) -> tensor<8xi64> {
  %less = arith.cmpi slt, %i, %j : tensor<8xi32>
  %0 = arith.select %less, %x, %y : tensor<8xi1>, tensor<8xi64>
  return %0 : tensor<8xi64>
}
