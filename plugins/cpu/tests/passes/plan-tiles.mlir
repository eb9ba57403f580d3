// RUN: flagtree-opt %s -flagtree-cpu-plan-tiles | FileCheck %s

// One loop may use a costly tile twice. Two loops would each compute it.
// CHECK: math.exp %arg0 {tile.recomputed}
// CHECK: math.log %arg0 :
func.func @costly(%x: tensor<64xf32>) {
  %0 = math.exp %x : tensor<64xf32>
  %1 = arith.mulf %0, %0 : tensor<64xf32>
  tile.print "", %1 : tensor<64xf32>
  %2 = math.log %x : tensor<64xf32>
  tile.print "", %2 : tensor<64xf32>
  tile.print "", %2 : tensor<64xf32>
  return
}
