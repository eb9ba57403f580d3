// RUN: flagtree-opt %s --split-input-file --verify-diagnostics --flagtree-cpu-expand-ptx --canonicalize \
// RUN:   | FileCheck %s

// CHECK-LABEL: @predicated
// CHECK: arith.cmpf {{.*}}, %arg0
// CHECK: math.tanh %arg0
// CHECK: arith.select
// CHECK-NOT: inline_asm
tt.func @predicated(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = tt.elementwise_inline_asm
      "{ .reg .pred p; setp.gt.f32 p, $1, 20.; @p mov.f32 $0, 0f3F800000; @!p tanh.approx.f32 $0, $1; }"
      {constraints = "=r,r", packed_element = 1 : i32, pure = true} %x : tensor<8xf32> -> tensor<8xf32>
  tt.return %y : tensor<8xf32>
}

// -----

// Launches never overlap here, so there is nothing to wait for.
// CHECK-LABEL: @waits
// CHECK-NOT: inline_asm
tt.func @waits() {
  %unused = tt.elementwise_inline_asm "griddepcontrol.wait;"
      {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
  tt.return
}

// -----

tt.func @rounds_down(%x: f32) -> f32 {
  // expected-error @below {{cannot be emulated: add.rm.f32 $0, $1, $1}}
  %y = tt.elementwise_inline_asm "add.rm.f32 $0, $1, $1;"
      {constraints = "=r,r", packed_element = 1 : i32, pure = true} %x : f32 -> f32
  tt.return %y : f32
}
