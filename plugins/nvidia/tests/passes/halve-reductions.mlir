// RUN: flagtree-opt %s -flagtree-nvidia-halve-reductions | FileCheck %s

// CHECK-LABEL: @columns
// CHECK: tt.reshape %{{.*}} : tensor<8x4xf32> -> tensor<4x2x4xf32>
// CHECK: "tt.reduce"(%{{.*}}) <{axis = 1 : i32}>
// CHECK: tt.reshape %{{.*}} : tensor<4x4xf32> -> tensor<2x2x4xf32>
// CHECK: "tt.reduce"(%{{.*}}) <{axis = 1 : i32}>
// CHECK: "tt.reduce"(%{{.*}}) <{axis = 0 : i32}>
// CHECK: (tensor<2x4xf32>) -> tensor<4xf32>
tt.func public @columns(%x: tensor<8x4xf32>) -> tensor<4xf32> {
  %sums = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tt.reduce.return %sum : f32
  }) : (tensor<8x4xf32>) -> tensor<4xf32>
  tt.return %sums : tensor<4xf32>
}
