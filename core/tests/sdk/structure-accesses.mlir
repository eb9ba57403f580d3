// RUN: flagtree-opt %s -flagtree-structure-accesses -canonicalize | FileCheck %s

// CHECK-LABEL: @proven
// CHECK: tile.load %{{.*}} strides[%c1_i64] from[%c3_i64] to[%c8_i64] pad %{{.*}} if %true : tensor<8xf32>
func.func @proven(%base: !tt.ptr<f32>) -> tensor<8xf32> {
  %range = tt.make_range {start = -3 : i32, end = 5 : i32} : tensor<8xi32>
  %zero = arith.constant dense<0> : tensor<8xi32>
  %mask = arith.cmpi sge, %range, %zero : tensor<8xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %p = tt.addptr %bases, %range : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  %0 = tt.load %p, %mask : tensor<8x!tt.ptr<f32>>
  return %0 : tensor<8xf32>
}

// The tile of offsets exists only where the remainder wraps.
// CHECK-LABEL: @wrap_around
// CHECK-NOT: tensor<8xi32>
// CHECK: tile.store %{{.*}} strides[%c1_i64] {{.*}} else {
// CHECK-NEXT: ^bb0(%[[VALUE:.*]]: tensor<8xf32>):
// CHECK: arith.remsi {{.*}} : tensor<8xi32>
// CHECK: tt.store %{{.*}}, %[[VALUE]]
func.func @wrap_around(%base: !tt.ptr<f32>, %n: i32, %x: tensor<8xf32>) {
  %range = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %sizes = tt.splat %n : i32 -> tensor<8xi32>
  %wrapped = arith.remsi %range, %sizes : tensor<8xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %p = tt.addptr %bases, %wrapped : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  tt.store %p, %x : tensor<8x!tt.ptr<f32>>
  return
}

// CHECK-LABEL: @mask_from_data
// CHECK-NOT: tile.load
// CHECK: tt.load
func.func @mask_from_data(%base: !tt.ptr<f32>, %mask: tensor<8xi1>) -> tensor<8xf32> {
  %p = tt.splat %base : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %0 = tt.load %p, %mask : tensor<8x!tt.ptr<f32>>
  return %0 : tensor<8xf32>
}
