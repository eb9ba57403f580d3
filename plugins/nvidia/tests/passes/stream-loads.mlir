// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-stream-loads=most-iterations=2 | FileCheck %s

// The condition compares the addresses of the load and the store.
// CHECK-LABEL: @copy
// CHECK: scf.while
// CHECK-DAG: tt.ptr_to_int %arg0
// CHECK-DAG: tt.ptr_to_int %arg1
// CHECK: scf.condition
// CHECK: cp.async.bulk.prefetch.L2
// CHECK: %[[FIRST:.*]] = tt.load
// CHECK: %[[SECOND:.*]] = tt.load
// CHECK: tt.store {{.*}}, %[[FIRST]]
// CHECK: tt.store {{.*}}, %[[SECOND]]
// CHECK: scf.for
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
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p : tensor<512x!tt.ptr<f32>>
    tt.store %q, %x : tensor<512x!tt.ptr<f32>>
  }
  tt.return
}
