// RUN: flagtree-opt %s -flagtree-ascend-plan-tiles=elements=64 | FileCheck %s

// The cube core needs its operands in global memory, however cheap they are.
// CHECK: arith.addf %arg0, %arg0 :
// CHECK: arith.addf %arg0, %arg0 {tile.recomputed}
func.func @operand(%x: tensor<16x16xf32>) {
  %a = arith.addf %x, %x : tensor<16x16xf32>
  %other = arith.addf %x, %x : tensor<16x16xf32>
  %0 = linalg.matmul ins(%a, %x : tensor<16x16xf32>, tensor<16x16xf32>) outs(%x : tensor<16x16xf32>) -> tensor<16x16xf32>
  return
}
