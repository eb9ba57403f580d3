// RUN: flagtree-opt %s -flagtree-scalarize-advance | FileCheck %s

// CHECK-LABEL: @same_step
// CHECK-SAME: (%[[START:.*]]: tensor<8x!tt.ptr<f32>>, %[[STEP:.*]]: i32, %{{.*}}: tensor
// CHECK: scf.for {{.*}} iter_args(%[[DISTANCE:.*]] = %{{.*}}) -> (i64)
// CHECK:   %[[SPREAD:.*]] = tt.splat %[[DISTANCE]]
// CHECK:   tt.addptr %[[START]], %[[SPREAD]]
// CHECK:   %[[WIDE:.*]] = arith.extsi %[[STEP]]
// CHECK:   arith.addi %[[DISTANCE]], %[[WIDE]]
func.func @same_step(%start: tensor<8x!tt.ptr<f32>>, %n: i32, %x: tensor<8xf32>) {
  %step = tt.splat %n : i32 -> tensor<8xi32>
  scf.for %i = %n to %n step %n iter_args(%p = %start) -> tensor<8x!tt.ptr<f32>> : i32 {
    tt.store %p, %x : tensor<8x!tt.ptr<f32>>
    %next = tt.addptr %p, %step : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
    scf.yield %next : tensor<8x!tt.ptr<f32>>
  }
  return
}

// CHECK-LABEL: @step_for_each_lane
// CHECK: iter_args({{.*}}) -> (tensor<8xi32>)
func.func @step_for_each_lane(%step: tensor<8xi32>, %n: i32) -> tensor<8xi32> {
  %0 = scf.for %i = %n to %n step %n iter_args(%x = %step) -> tensor<8xi32> : i32 {
    %next = arith.addi %x, %step : tensor<8xi32>
    scf.yield %next : tensor<8xi32>
  }
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: @unrolled
// CHECK-SAME: (%[[START:.*]]: tensor<8xi32>, %[[STEP:.*]]: i32)
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %[[STEP]], %[[STEP]]
// CHECK-NEXT: %[[SPREAD:.*]] = tt.splat %[[SUM]]
// CHECK-NEXT: arith.addi %[[START]], %[[SPREAD]]
// CHECK-NEXT: return
func.func @unrolled(%start: tensor<8xi32>, %n: i32) -> tensor<8xi32> {
  %step = tt.splat %n : i32 -> tensor<8xi32>
  %0 = arith.addi %start, %step : tensor<8xi32>
  %1 = arith.addi %step, %0 : tensor<8xi32>
  return %1 : tensor<8xi32>
}
