// RUN: flagtree-opt %s -flagtree-delay-loads | FileCheck %s

// CHECK-LABEL: @elsewhere
// CHECK: %[[X:.*]] = tile.load {{.*}} {tile.delayed}
// CHECK: tile.protect %[[X]] if
// CHECK-NEXT: tile.store
func.func @elsewhere(%a: i64, %b: i64, %n: i64, %pad: f32) {
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %x = tile.load %a strides[%one] from[%zero] to[%n] pad %pad if %true {tile.recomputed} : tensor<64xf32>
  tile.store %x, %b strides[%one] from[%zero] to[%n] if %true : tensor<64xf32>
  return
}

// Each element is read before it is overwritten.
// CHECK-LABEL: @in_place
// CHECK: tile.delayed
// CHECK-NOT: tile.protect
func.func @in_place(%a: i64, %b: i64, %n: i64, %pad: f32) {
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %x = tile.load %a strides[%one] from[%zero] to[%n] pad %pad if %true {tile.recomputed} : tensor<64xf32>
  tile.store %x, %a strides[%one] from[%zero] to[%n] if %true : tensor<64xf32>
  return
}

// CHECK-LABEL: @past_a_barrier
// CHECK-NOT: tile.{{delayed|recomputed|protect}}
func.func @past_a_barrier(%a: i64, %b: i64, %n: i64, %pad: f32) {
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %x = tile.load %a strides[%one] from[%zero] to[%n] pad %pad if %true {tile.recomputed} : tensor<64xf32>
  tile.barrier
  tile.store %x, %b strides[%one] from[%zero] to[%n] if %true : tensor<64xf32>
  return
}
