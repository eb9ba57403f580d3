// RUN: flagtree-opt %s --flagtree-cpu-split-extremes | FileCheck %s

// CHECK-LABEL: @argmax
// CHECK: tile.reduce %arg0 along 0
// CHECK: arith.maxsi
// CHECK: tile.reduce
// CHECK: arith.minsi
func.func @argmax(%x: tensor<128xi32>, %i: tensor<128xi32>) -> i32 {
  %best:2 = tile.reduce %x, %i along 0 {
  ^bb0(%a: i32, %m: i32, %b: i32, %n: i32):
    %greater = arith.cmpi sgt, %a, %b : i32
    %equal = arith.cmpi eq, %a, %b : i32
    %earlier = arith.cmpi slt, %m, %n : i32
    %tie = arith.andi %equal, %earlier : i1
    %wins = arith.ori %greater, %tie : i1
    %value = arith.select %wins, %a, %b : i32
    %index = arith.select %wins, %m, %n : i32
    tile.yield %value, %index : i32, i32
  } : (tensor<128xi32>, tensor<128xi32>) -> (i32, i32)
  return %best#1 : i32
}

// In order, this one finds the last of equal elements.
// CHECK-LABEL: @last
// CHECK: tile.reduce %arg0, %arg1 along 0
func.func @last(%x: tensor<128xi32>, %i: tensor<128xi32>) -> i32 {
  %best:2 = tile.reduce %x, %i along 0 {
  ^bb0(%a: i32, %m: i32, %b: i32, %n: i32):
    %wins = arith.cmpi sgt, %a, %b : i32
    %value = arith.select %wins, %a, %b : i32
    %index = arith.select %wins, %m, %n : i32
    tile.yield %value, %index : i32, i32
  } : (tensor<128xi32>, tensor<128xi32>) -> (i32, i32)
  return %best#1 : i32
}
