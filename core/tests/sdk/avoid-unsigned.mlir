// RUN: flagtree-opt %s -flagtree-avoid-unsigned | FileCheck %s

// CHECK-LABEL: @unsigned
// CHECK-COUNT-2: arith.xori
// CHECK: arith.cmpi slt
func.func @unsigned(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xi1> {
  %0 = arith.cmpi ult, %x, %y : tensor<8xi32>
  return %0 : tensor<8xi1>
}
