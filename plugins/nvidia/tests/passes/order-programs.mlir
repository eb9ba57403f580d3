// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-order-programs | FileCheck %s

// CHECK-LABEL: @grows_along_z
// CHECK-NOT: scf.if
// CHECK: %[[ID:.*]] = tt.get_program_id z
// CHECK: %[[REVERSED:.*]] = arith.subi %{{.*}}, %[[ID]]
// CHECK: scf.for {{.*}} to %[[REVERSED]]
module attributes {flagtree.facts = {schedulable = true}} {
tt.func public @grows_along_z(%p: tensor<64x64x!tt.ptr<f16>>, %b: tensor<64x64xf16>, %c: tensor<64x64xf32>, %out: tensor<64x64x!tt.ptr<f32>>, %n: i32) {
  %id = tt.get_program_id z : i32
  %sum = scf.for %i = %n to %id step %n iter_args(%sofar = %c) -> tensor<64x64xf32> : i32 {
    %a = tt.load %p : tensor<64x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tt.store %out, %sum : tensor<64x64x!tt.ptr<f32>>
  tt.return
}
}

// -----

// CHECK-LABEL: @grows_along_x
// CHECK: %[[IDS:.*]]:3 = scf.if
// CHECK: %[[REVERSED:.*]] = arith.subi %{{.*}}, %[[IDS]]#0
// CHECK: scf.for {{.*}} to %[[REVERSED]]
module attributes {flagtree.facts = {schedulable = true}} {
tt.func public @grows_along_x(%p: tensor<64x64x!tt.ptr<f16>>, %b: tensor<64x64xf16>, %c: tensor<64x64xf32>, %out: tensor<64x64x!tt.ptr<f32>>, %n: i32) {
  %id = tt.get_program_id x : i32
  %sum = scf.for %i = %n to %id step %n iter_args(%sofar = %c) -> tensor<64x64xf32> : i32 {
    %a = tt.load %p : tensor<64x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tt.store %out, %sum : tensor<64x64x!tt.ptr<f32>>
  tt.return
}
}

// -----

// CHECK-LABEL: @shrinks_along_y
// CHECK: %[[IDS:.*]]:3 = scf.if
// CHECK-NOT: arith.select
// CHECK: %[[LEFT:.*]] = arith.subi %arg4, %[[IDS]]#1
// CHECK: scf.for {{.*}} to %[[LEFT]]
module attributes {flagtree.facts = {schedulable = true}} {
tt.func public @shrinks_along_y(%p: tensor<64x64x!tt.ptr<f16>>, %b: tensor<64x64xf16>, %c: tensor<64x64xf32>, %out: tensor<64x64x!tt.ptr<f32>>, %n: i32) {
  %id = tt.get_program_id y : i32
  %left = arith.subi %n, %id : i32
  %sum = scf.for %i = %n to %left step %n iter_args(%sofar = %c) -> tensor<64x64xf32> : i32 {
    %a = tt.load %p : tensor<64x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tt.store %out, %sum : tensor<64x64x!tt.ptr<f32>>
  tt.return
}
}

// -----

// CHECK-LABEL: @loaded
// CHECK: %[[IDS:.*]]:3 = scf.if
// CHECK: arith.select
// CHECK: tt.addptr %arg5, %[[IDS]]#0
module attributes {flagtree.facts = {schedulable = true}} {
tt.func public @loaded(%p: tensor<64x64x!tt.ptr<f16>>, %b: tensor<64x64xf16>, %c: tensor<64x64xf32>, %out: tensor<64x64x!tt.ptr<f32>>, %n: i32, %lengths: !tt.ptr<i32>) {
  %id = tt.get_program_id x : i32
  %own = tt.addptr %lengths, %id : !tt.ptr<i32>, i32
  %length = tt.load %own : !tt.ptr<i32>
  %sum = scf.for %i = %n to %length step %n iter_args(%sofar = %c) -> tensor<64x64xf32> : i32 {
    %a = tt.load %p : tensor<64x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tt.store %out, %sum : tensor<64x64x!tt.ptr<f32>>
  tt.return
}
}

// -----

// CHECK-LABEL: @window
// CHECK-NOT: tt.get_num_programs
module attributes {flagtree.facts = {schedulable = true}} {
tt.func public @window(%p: tensor<64x64x!tt.ptr<f16>>, %b: tensor<64x64xf16>, %c: tensor<64x64xf32>, %out: tensor<64x64x!tt.ptr<f32>>, %n: i32) {
  %id = tt.get_program_id x : i32
  %end = arith.addi %id, %n : i32
  %sum = scf.for %i = %id to %end step %n iter_args(%sofar = %c) -> tensor<64x64xf32> : i32 {
    %a = tt.load %p : tensor<64x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tt.store %out, %sum : tensor<64x64x!tt.ptr<f32>>
  tt.return
}
}
