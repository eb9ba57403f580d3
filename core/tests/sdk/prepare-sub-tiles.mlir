// RUN: flagtree-opt %s -flagtree-prepare-sub-tiles | FileCheck %s

// CHECK-LABEL: @other
// CHECK: %[[LOADED:.*]] = tile.gather %arg0, %arg1, %cst
// CHECK: arith.select %arg1, %[[LOADED]], %arg2
func.func @other(%at: tensor<8xi64>, %mask: tensor<8xi1>, %other: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tile.gather %at, %mask, %other : (tensor<8xi64>, tensor<8xi1>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @first_least
// CHECK: arith.minsi
// CHECK: %[[BEST:.*]] = linalg.broadcast
// CHECK: arith.cmpi eq, %arg0, %[[BEST]]
// CHECK: arith.minsi
func.func @first_least(%x: tensor<4x8xi8>, %at: tensor<4x8xi32>) -> tensor<4xi32> {
  %0:2 = tile.reduce %x, %at along 1 {
  ^bb0(%a: i8, %i: i32, %b: i8, %j: i32):
    %less = arith.cmpi slt, %a, %b : i8
    %same = arith.cmpi eq, %a, %b : i8
    %earlier = arith.cmpi slt, %i, %j : i32
    %tie = arith.andi %same, %earlier : i1
    %wins = arith.ori %less, %tie : i1
    %value = arith.select %wins, %a, %b : i8
    %index = arith.select %wins, %i, %j : i32
    tile.yield %value, %index : i8, i32
  } : (tensor<4x8xi8>, tensor<4x8xi32>) -> (tensor<4xi8>, tensor<4xi32>)
  return %0#1 : tensor<4xi32>
}

// CHECK-LABEL: @extremes
// CHECK: tile.reduce
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.maximumf
// CHECK-NEXT: tile.yield
// The second is neither: it passes over one NaN, and not over the other.
// CHECK: tile.reduce
// CHECK: arith.select
func.func @extremes(%x: tensor<8xf32>) -> (f32, f32) {
  %0 = tile.reduce %x along 0 {
  ^bb0(%a: f32, %b: f32):
    %greater = arith.cmpf ogt, %a, %b : f32
    %nan = arith.cmpf une, %a, %a : f32
    %wins = arith.ori %greater, %nan : i1
    %winner = arith.select %wins, %a, %b : f32
    tile.yield %winner : f32
  } : (tensor<8xf32>) -> f32
  %1 = tile.reduce %x along 0 {
  ^bb0(%a: f32, %b: f32):
    %greater = arith.cmpf ogt, %a, %b : f32
    %winner = arith.select %greater, %a, %b : f32
    tile.yield %winner : f32
  } : (tensor<8xf32>) -> f32
  return %0, %1 : f32, f32
}
