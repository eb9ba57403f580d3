// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-stream-loads="sizes=-1,-1,8192 most-iterations=2" | FileCheck %s
// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-stream-loads="sizes=-1,-1,8192 most-iterations=1" | FileCheck %s --check-prefix=SINGLE
// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-stream-loads="sizes=-1,-1,2048" | FileCheck %s --check-prefix=SHORT

// A warp first compares the addresses of the load and the store.
// CHECK: stream_registers = 64
// CHECK-LABEL: @copy
// CHECK: scf.while
// CHECK-DAG: tt.ptr_to_int %arg0
// CHECK-DAG: tt.ptr_to_int %arg1
// CHECK: vote.sync.ballot
// CHECK: scf.while
// CHECK: cp.async.bulk.prefetch.L2
// CHECK: %[[FIRST:.*]] = tt.load
// CHECK: %[[SECOND:.*]] = tt.load
// CHECK: tt.store {{.*}}, %[[FIRST]]
// CHECK: tt.store {{.*}}, %[[SECOND]]
// CHECK: scf.for

// SINGLE-LABEL: @copy
// SINGLE: vote.sync.ballot
// SINGLE: scf.for %{{.*}} to %[[END:[a-z0-9_]+]] step
// SINGLE: } {tt.num_stages = 3 : i32}
// SINGLE: scf.for %{{.*}} = %[[END]] to %arg2

// SHORT-LABEL: @copy
// SHORT-NOT: scf.while
// SHORT: tt.return
tt.func public @copy(%from: !tt.ptr<f32>, %to: !tt.ptr<f32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 512 : i32
  %lanes = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %froms = tt.splat %from : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>>
  %tos = tt.splat %to : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>>
  scf.for %i = %zero to %n step %step : i32 {
    %start = tt.splat %i : i32 -> tensor<512xi32>
    %offsets = arith.addi %start, %lanes : tensor<512xi32>
    %p = tt.addptr %froms, %offsets : tensor<512x!tt.ptr<f32>>, tensor<512xi32>
    %q = tt.addptr %tos, %offsets : tensor<512x!tt.ptr<f32>>, tensor<512xi32>
    %x = tt.load %p : tensor<512x!tt.ptr<f32>>
    tt.store %q, %x : tensor<512x!tt.ptr<f32>>
  }
  tt.return
}

// -----

// CHECK-LABEL: @unknown_addresses
// CHECK-NOT: scf.while
tt.func public @unknown_addresses(%p: tensor<512x!tt.ptr<f32>>, %q: tensor<512x!tt.ptr<f32>>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    %x = tt.load %p : tensor<512x!tt.ptr<f32>>
    tt.store %q, %x : tensor<512x!tt.ptr<f32>>
  }
  tt.return
}

// -----

// The scalar load moves up too, or each iteration would still wait for it.
// CHECK-LABEL: @recurrence
// CHECK: vote.sync.ballot
// CHECK-COUNT-4: tt.load
// CHECK: arith.mulf
tt.func public @recurrence(%p: tensor<128x!tt.ptr<f32>>, %gates: !tt.ptr<f32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %empty = arith.constant dense<0.0> : tensor<128xf32>
  %last = scf.for %i = %zero to %n step %one iter_args(%state = %empty) -> tensor<128xf32> : i32 {
    %x = tt.load %p : tensor<128x!tt.ptr<f32>>
    %at = tt.addptr %gates, %i : !tt.ptr<f32>, i32
    %gate = tt.load %at : !tt.ptr<f32>
    %all = tt.splat %gate : f32 -> tensor<128xf32>
    %faded = arith.mulf %state, %all : tensor<128xf32>
    %next = arith.addf %faded, %x : tensor<128xf32>
    scf.yield %next : tensor<128xf32>
  }
  tt.store %p, %last : tensor<128x!tt.ptr<f32>>
  tt.return
}
