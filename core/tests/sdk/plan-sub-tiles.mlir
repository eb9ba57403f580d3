// RUN: flagtree-opt %s -flagtree-plan-sub-tiles=elements=64 | FileCheck %s

// CHECK-LABEL: @sizes
// CHECK-NEXT: arith.mulf %arg0, %arg0 : tensor<64xf32>
// CHECK-NEXT: arith.mulf %arg1, %arg1 {tile.recomputed}
// CHECK-NEXT: tensor.splat %arg2 {tile.from_indices, tile.recomputed}
func.func @sizes(%small: tensor<64xf32>, %large: tensor<128xf32>, %n: i32) {
  %0 = arith.mulf %small, %small : tensor<64xf32>
  %1 = arith.mulf %large, %large : tensor<128xf32>
  %2 = tensor.splat %n : tensor<64xi32>
  return
}

// Recomputing stops at the first tile that is both costly and used twice.
// CHECK-LABEL: @costs
// CHECK-COUNT-2: arith.mulf {{.*}} {tile.recomputed}
// CHECK-NEXT: arith.mulf %{{[0-9]+}}, %{{[0-9]+}} : tensor
// CHECK-NEXT: arith.mulf {{.*}} {tile.recomputed}
func.func @costs(%x: tensor<128xf32>) -> tensor<128xf32> {
  %0 = arith.mulf %x, %x : tensor<128xf32>
  %1 = arith.mulf %0, %0 : tensor<128xf32>
  %2 = arith.mulf %1, %1 : tensor<128xf32>
  %3 = arith.mulf %2, %2 : tensor<128xf32>
  return %3 : tensor<128xf32>
}
