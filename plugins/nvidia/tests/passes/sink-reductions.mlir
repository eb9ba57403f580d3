// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-sink-reductions | FileCheck %s

// CHECK-LABEL: @sum
// CHECK: %[[ZERO:.*]] = arith.constant dense<-0.0
// CHECK: %[[LANES:.*]] = scf.for {{.*}} = %[[ZERO]]) -> (tensor<128xf32>)
// CHECK-NOT: tt.reduce
// CHECK: scf.yield
// CHECK: %[[SUM:.*]] = "tt.reduce"(%[[LANES]])
// CHECK: arith.addf %arg2, %[[SUM]]
tt.func public @sum(%p: tensor<128x!tt.ptr<f32>>, %n: i32, %first: f32) -> f32 {
  %total = scf.for %i = %n to %n step %n iter_args(%sofar = %first) -> f32 : i32 {
    %x = tt.load %p : tensor<128x!tt.ptr<f32>>
    %part = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<128xf32>) -> f32
    %next = arith.addf %sofar, %part : f32
    scf.yield %next : f32
  }
  tt.return %total : f32
}

// -----

// CHECK-LABEL: @running_sum_is_stored
// CHECK: scf.for {{.*}} -> (f32)
// CHECK: tt.reduce
// CHECK: scf.yield
tt.func public @running_sum_is_stored(%p: tensor<128x!tt.ptr<f32>>, %out: !tt.ptr<f32>, %n: i32, %first: f32) -> f32 {
  %total = scf.for %i = %n to %n step %n iter_args(%sofar = %first) -> f32 : i32 {
    %x = tt.load %p : tensor<128x!tt.ptr<f32>>
    %part = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<128xf32>) -> f32
    %next = arith.addf %sofar, %part : f32
    tt.store %out, %next : !tt.ptr<f32>
    scf.yield %next : f32
  }
  tt.return %total : f32
}
