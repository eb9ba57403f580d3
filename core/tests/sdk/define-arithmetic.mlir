// RUN: flagtree-opt %s -flagtree-define-arithmetic=fuse-multiply-add | FileCheck %s

// CHECK-LABEL: @kernel
// CHECK-SAME: (%[[N:.*]]: i32, %[[D:.*]]: i32, %[[X:.*]]: f32)
// CHECK: %[[SAFE:.*]] = arith.select %{{.*}}, %c1_i32, %[[D]]
// CHECK: arith.divsi %[[N]], %[[SAFE]]
// CHECK: %[[COUNT:.*]] = arith.minui %[[D]], %c31_i32
// CHECK: arith.shrsi %[[N]], %[[COUNT]]
// CHECK: arith.mulf %[[X]], %[[X]] fastmath<contract>
func.func @kernel(%n: i32, %d: i32, %x: f32) {
  %0 = arith.divsi %n, %d : i32
  %1 = arith.shrsi %n, %d : i32
  %2 = arith.mulf %x, %x : f32
  return
}
