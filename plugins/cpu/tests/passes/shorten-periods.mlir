// RUN: flagtree-opt %s --flagtree-cpu-shorten-periods | FileCheck %s

// CHECK-LABEL: @aligned
// CHECK: %[[LOADED:.*]] = tt.load %{{.*}} : tensor<32x!tt.ptr<f32>>
// CHECK: math.sqrt %[[LOADED]] : tensor<32xf32>
// CHECK: tt.broadcast %{{.*}} : tensor<1x32xf32> -> tensor<16x32xf32>
// CHECK: %[[WHOLE:.*]] = tt.reshape
// CHECK: tt.return %[[WHOLE]]
tt.func @aligned(%pointer: !tt.ptr<f32>, %id: i32) -> tensor<512xf32> {
  %block = arith.constant 512 : i32
  %width = arith.constant dense<32> : tensor<512xi32>
  %start = arith.muli %id, %block : i32
  %starts = tt.splat %start : i32 -> tensor<512xi32>
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %flat = arith.addi %starts, %range : tensor<512xi32>
  %channel = arith.remsi %flat, %width : tensor<512xi32>
  %pointers = tt.splat %pointer : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>>
  %addresses = tt.addptr %pointers, %channel : tensor<512x!tt.ptr<f32>>, tensor<512xi32>
  %variance = tt.load %addresses : tensor<512x!tt.ptr<f32>>
  %deviation = math.sqrt %variance : tensor<512xf32>
  tt.return %deviation : tensor<512xf32>
}

// This range may cross zero, where its remainders change their sign.
// CHECK-LABEL: @unaligned
// CHECK-NOT: tensor<32x
tt.func @unaligned(%start: i32) -> tensor<512xf32> {
  %width = arith.constant dense<32> : tensor<512xi32>
  %starts = tt.splat %start : i32 -> tensor<512xi32>
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %flat = arith.addi %starts, %range : tensor<512xi32>
  %channel = arith.remsi %flat, %width : tensor<512xi32>
  %number = arith.sitofp %channel : tensor<512xi32> to tensor<512xf32>
  tt.return %number : tensor<512xf32>
}
