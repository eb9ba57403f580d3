// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-mark-rows=weighs=false | FileCheck %s --check-prefix=MARK
// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-mark-rows=weighs=false -flagtree-nvidia-realign-rows | FileCheck %s

// MARK-LABEL: @odd_row
// MARK: tt.load {{.*}}row_is_aligned = false
// MARK: tt.store {{.*}}row_is_aligned = true
// CHECK-LABEL: @odd_row
// CHECK-COUNT-2: tt.load {{.*}} : tensor<128x4x!tt.ptr<i32>>
// CHECK: shf.r.wrap.b32
// CHECK: bar.sync
// CHECK-NOT: tt.gather
// CHECK: tt.store {{.*}} : tensor<128x4x!tt.ptr<i32>>
// CHECK: st.global.b16
// CHECK-NOT: bar.sync
tt.func public @odd_row(%x: !tt.ptr<f16>, %out: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32) {
  %lanes = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %limit = tt.splat %n : i32 -> tensor<1024xi32>
  %mask = arith.cmpi slt, %lanes, %limit : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %from = tt.addptr %xs, %lanes : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %row = tt.load %from, %mask : tensor<1024x!tt.ptr<f16>>
  %outs = tt.splat %out : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %to = tt.addptr %outs, %lanes : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  tt.store %to, %row, %mask : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// CHECK-LABEL: @stored_and_loaded_again
// CHECK: bar.sync
// CHECK-COUNT-2: tt.gather
// CHECK: tt.store
// CHECK: bar.sync
// CHECK: tt.load
tt.func public @stored_and_loaded_again(%x: !tt.ptr<f16>, %row: tensor<1024xf16>) {
  %lanes = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %p = tt.addptr %xs, %lanes : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  tt.store %p, %row : tensor<1024x!tt.ptr<f16>>
  %again = tt.load %p : tensor<1024x!tt.ptr<f16>>
  tt.store %p, %again : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// MARK-LABEL: @beside_a_scatter
// MARK-NOT: row_is_aligned
tt.func public @beside_a_scatter(%x: !tt.ptr<f16>, %to: tensor<1024x!tt.ptr<f16>>) {
  %lanes = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %from = tt.addptr %xs, %lanes : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %row = tt.load %from : tensor<1024x!tt.ptr<f16>>
  tt.store %to, %row : tensor<1024x!tt.ptr<f16>>
  tt.return
}
