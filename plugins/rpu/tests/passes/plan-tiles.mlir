// RUN: flagtree-opt %s -flagtree-rpu-plan-tiles | FileCheck %s

// Floats that are used twice are stored. Integers are not.
// CHECK: arith.addf %arg0, %arg0 :
// CHECK: arith.addi %arg1, %arg1 {tile.recomputed}
func.func @twice(%x: tensor<64xf16>, %n: tensor<64xi32>) {
  %0 = arith.addf %x, %x : tensor<64xf16>
  %1 = arith.mulf %0, %0 : tensor<64xf16>
  %2 = arith.addi %n, %n : tensor<64xi32>
  %3 = arith.muli %2, %2 : tensor<64xi32>
  return
}
