// RUN: flagtree-opt %s -flagtree-nvidia-keep-reductions | FileCheck %s

// A sum may move. A difference may not, nor a sum that is used twice.
// CHECK-LABEL: @rows
// CHECK: %[[SUM:.*]] = "tt.reduce"
// CHECK: arith.addf %{{.*}}, %[[SUM]] : tensor<8xf32>
// CHECK: %[[HIDDEN:.*]] = arith.mulf
// CHECK-NEXT: arith.subf %{{.*}}, %[[HIDDEN]]
// CHECK: %[[SHARED:.*]] = arith.mulf
// CHECK-NEXT: arith.addf %{{.*}}, %[[SHARED]]
!row = tensor<8xf32>
!tile = tensor<8x64xf32>
tt.func public @rows(%p: tensor<8x64x!tt.ptr<f32>>, %from: i32, %n: i32) -> (!row, !row, !row, !row) {
  %zero = arith.constant dense<0.0> : !row
  %r:3 = scf.for %i = %from to %n step %n iter_args(%a = %zero, %b = %zero, %c = %zero) -> (!row, !row, !row) : i32 {
    %x = tt.load %p : tensor<8x64x!tt.ptr<f32>>
    %for_a = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%u: f32, %v: f32):
      %w = arith.addf %u, %v : f32
      tt.reduce.return %w : f32
    }) : (!tile) -> !row
    %next_a = arith.addf %a, %for_a : !row
    %for_b = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%u: f32, %v: f32):
      %w = arith.addf %u, %v : f32
      tt.reduce.return %w : f32
    }) : (!tile) -> !row
    %next_b = arith.subf %b, %for_b : !row
    %for_c = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%u: f32, %v: f32):
      %w = arith.addf %u, %v : f32
      tt.reduce.return %w : f32
    }) : (!tile) -> !row
    %next_c = arith.addf %c, %for_c : !row
    scf.yield %next_a, %next_b, %next_c : !row, !row, !row
  }
  tt.return %r#0, %r#1, %r#2, %r#2 : !row, !row, !row, !row
}
