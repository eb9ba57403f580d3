// RUN: flagtree-opt %s -flagtree-nvidia-version-full-tiles=threads=32 | FileCheck %s

// CHECK-LABEL: @ragged
// CHECK: scf.if
// CHECK:   %[[X:.*]] = tt.load %{{[0-9]+}} :
// CHECK:   tt.store %{{[0-9]+}}, %[[X]] :
// CHECK: else
// CHECK:   %[[Y:.*]] = tt.load %{{[0-9]+}}, %[[MASK:[0-9]+]] :
// CHECK:   tt.store %{{[0-9]+}}, %[[Y]], %[[MASK]] :
tt.func @ragged(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32) {
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %sizes = tt.splat %n : i32 -> tensor<256xi32>
  %mask = arith.cmpi slt, %range, %sizes : tensor<256xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<256x!tt.ptr<f16>>
  %p = tt.addptr %bases, %range : tensor<256x!tt.ptr<f16>>, tensor<256xi32>
  %x = tt.load %p, %mask : tensor<256x!tt.ptr<f16>>
  tt.store %p, %x, %mask : tensor<256x!tt.ptr<f16>>
  tt.return
}

// CHECK-LABEL: @one_element_for_each_thread
// CHECK-NOT: scf.if
tt.func @one_element_for_each_thread(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32, %x: tensor<32xf16>) {
  %range = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
  %sizes = tt.splat %n : i32 -> tensor<32xi32>
  %mask = arith.cmpi slt, %range, %sizes : tensor<32xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<32x!tt.ptr<f16>>
  %p = tt.addptr %bases, %range : tensor<32x!tt.ptr<f16>>, tensor<32xi32>
  tt.store %p, %x, %mask : tensor<32x!tt.ptr<f16>>
  tt.return
}

// CHECK-LABEL: @pipelined_loop
// CHECK-NOT: scf.if
tt.func @pipelined_loop(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32, %x: tensor<256xf16>) {
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<256x!tt.ptr<f16>>
  %p = tt.addptr %bases, %range : tensor<256x!tt.ptr<f16>>, tensor<256xi32>
  scf.for %i = %n to %n step %n : i32 {
    %sizes = tt.splat %i : i32 -> tensor<256xi32>
    %mask = arith.cmpi slt, %range, %sizes : tensor<256xi32>
    tt.store %p, %x, %mask : tensor<256x!tt.ptr<f16>>
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @hint_on_a_uniform_tile
// CHECK: arith.addi %{{.*}}, %{{[a-z0-9]*}} : i32
// CHECK: scf.if
tt.func @hint_on_a_uniform_tile(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32, %x: tensor<256xf16>) {
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %halves = tt.splat %n : i32 -> tensor<256xi32>
  %sizes = arith.addi %halves, %halves {tt.constancy = dense<256> : tensor<1xi32>} : tensor<256xi32>
  %mask = arith.cmpi slt, %range, %sizes : tensor<256xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<256x!tt.ptr<f16>>
  %p = tt.addptr %bases, %range : tensor<256x!tt.ptr<f16>>, tensor<256xi32>
  tt.store %p, %x, %mask : tensor<256x!tt.ptr<f16>>
  tt.return
}

// CHECK-LABEL: @loop_tail
// CHECK: %[[HEAD:.*]]:2 = scf.while
// CHECK:   tt.load %{{[0-9]+}} :
// CHECK: scf.for %{{.*}} = %[[HEAD]]#0 {{.*}} iter_args(%{{.*}} = %[[HEAD]]#1)
// CHECK:   tt.load %{{[0-9]+}}, %{{[0-9]+}} :
tt.func @loop_tail(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32, %zero: tensor<256xf16>) -> tensor<256xf16> {
  %first = arith.constant 0 : i32
  %step = arith.constant 256 : i32
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %sizes = tt.splat %n : i32 -> tensor<256xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<256x!tt.ptr<f16>>
  %sum = scf.for %i = %first to %n step %step iter_args(%sofar = %zero) -> tensor<256xf16> : i32 {
    %starts = tt.splat %i : i32 -> tensor<256xi32>
    %offsets = arith.addi %starts, %range : tensor<256xi32>
    %mask = arith.cmpi slt, %offsets, %sizes : tensor<256xi32>
    %p = tt.addptr %bases, %offsets : tensor<256x!tt.ptr<f16>>, tensor<256xi32>
    %x = tt.load %p, %mask : tensor<256x!tt.ptr<f16>>
    %next = arith.addf %sofar, %x : tensor<256xf16>
    scf.yield %next : tensor<256xf16>
  }
  tt.return %sum : tensor<256xf16>
}
