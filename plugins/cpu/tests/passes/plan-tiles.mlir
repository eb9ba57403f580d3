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

// A reduction of two elements is computed where it is read, unless its input is another.
// CHECK-LABEL: @short_axes
// CHECK: } {tile.recomputed} : (tensor<16x2x2xi32>)
// CHECK: } : (tensor<16x2xi32>)
func.func @short_axes(%x: tensor<16x2x2xi32>) {
  %0 = tile.reduce %x along 2 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    tile.yield %c : i32
  } : (tensor<16x2x2xi32>) -> tensor<16x2xi32>
  %1 = tile.reduce %0 along 1 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    tile.yield %c : i32
  } : (tensor<16x2xi32>) -> tensor<16xi32>
  tile.print "", %1 : tensor<16xi32>
  return
}
