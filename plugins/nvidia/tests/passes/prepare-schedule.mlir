// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-prepare-schedule | FileCheck %s
// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-prepare-schedule -flagtree-nvidia-loop-over-programs | FileCheck %s --check-prefix=LOOP
// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-choose-warps | FileCheck %s --check-prefix=WARPS

// CHECK: schedulable = true
// CHECK-LABEL: @returns_early
// CHECK: scf.if
// CHECK: tt.load {{.*}}flagtree.vector = array<i64: 1, 1>
// LOOP: shares_blocks
// LOOP: @returns_early({{.*}}, %[[X:[a-z0-9]+]]: i32, %[[Y:[a-z0-9]+]]: i32, %[[Z:[a-z0-9]+]]: i32)
// LOOP: %[[PLANE:.*]] = arith.muli %[[X]], %[[Y]]
// LOOP: %[[ALL:.*]] = arith.muli %[[PLANE]], %[[Z]]
// LOOP: scf.for {{.*}} to %[[ALL]]
// LOOP-NOT: tt.get_program_id
// LOOP: } {flagtree.programs}
// WARPS: num_warps = 8
// WARPS-LABEL: @returns_early
tt.func public @returns_early(%base: !tt.ptr<f16>, %b: tensor<64x128xf16>, %out: tensor<128x128x!tt.ptr<f32>>, %n: i32) {
  %p = tt.splat %base : !tt.ptr<f16> -> tensor<128x64x!tt.ptr<f16>>
  %zero = arith.constant dense<0.0> : tensor<128x128xf32>
  %id = tt.get_program_id x : i32
  %beyond = arith.cmpi sge, %id, %n : i32
  cf.cond_br %beyond, ^leave, ^work
^leave:
  tt.return
^work:
  %sum = scf.for %i = %n to %n step %n iter_args(%sofar = %zero) -> tensor<128x128xf32> : i32 {
    %a = tt.load %p : tensor<128x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<128x64xf16> * tensor<64x128xf16> -> tensor<128x128xf32>
    scf.yield %next : tensor<128x128xf32>
  }
  tt.store %out, %sum : tensor<128x128x!tt.ptr<f32>>
  tt.return
}

// -----

// LOOP-LABEL: @causal
// LOOP-NOT: flagtree.programs
// WARPS-NOT: num_warps
// WARPS-LABEL: @causal
tt.func public @causal(%base: !tt.ptr<f16>, %b: tensor<64x64xf16>, %out: tensor<64x64x!tt.ptr<f32>>, %n: i32) {
  %p = tt.splat %base : !tt.ptr<f16> -> tensor<64x64x!tt.ptr<f16>>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %id = tt.get_program_id y : i32
  %sum = scf.for %i = %n to %id step %n iter_args(%sofar = %zero) -> tensor<64x64xf32> : i32 {
    %a = tt.load %p : tensor<64x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tt.store %out, %sum : tensor<64x64x!tt.ptr<f32>>
  tt.return
}

// -----

// CHECK-LABEL: @scattered
// CHECK-NOT: flagtree.vector
tt.func public @scattered(%p: tensor<64x64x!tt.ptr<f16>>, %b: tensor<64x64xf16>, %out: tensor<64x64x!tt.ptr<f32>>, %n: i32) {
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %sum = scf.for %i = %n to %n step %n iter_args(%sofar = %zero) -> tensor<64x64xf32> : i32 {
    %a = tt.load %p : tensor<64x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  tt.store %out, %sum : tensor<64x64x!tt.ptr<f32>>
  tt.return
}
