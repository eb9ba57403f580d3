// RUN: flagtree-opt %s -split-input-file -flagtree-convert-to-tiles -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @addresses
// CHECK-SAME: (%[[BASE:[^:]*]]: i64 {tile.pointee = f16}, %{{[^:]*}}: i32, %{{[^:]*}}: i32, %{{[^:]*}}: i32, %{{[^:]*}}: i32, %[[Y:[^:]*]]: i32, %{{[^:]*}}: i32)
// CHECK: %[[WIDE:.*]] = arith.extsi %[[Y]]
// CHECK: %[[BYTES:.*]] = arith.muli %[[WIDE]], %c2_i64
// CHECK: %[[ADDRESS:.*]] = arith.addi %[[BASE]], %[[BYTES]]
// CHECK: tile.gather %[[ADDRESS]], %true, %{{.*}} : (i64, i1, f16) -> f16
func.func @addresses(%base: !tt.ptr<f16>) {
  %y = tt.get_program_id y : i32
  %p = tt.addptr %base, %y : !tt.ptr<f16>, i32
  %0 = tt.load %p : !tt.ptr<f16>
  return
}

// CHECK-LABEL: @libdevice
// CHECK: math.tanh
// CHECK: tile.math "lgammaf"
func.func @libdevice(%x: f32) {
  %0 = tt.extern_elementwise %x {symbol = "__nv_tanhf"} : (f32) -> f32
  %1 = tt.extern_elementwise %x {symbol = "__nv_lgammaf"} : (f32) -> f32
  return
}

// -----

// CHECK-LABEL: @powers
// CHECK: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK: arith.mulf %[[SQUARE]], %arg0
// CHECK: math.powf
func.func @powers(%x: f32) {
  %three = arith.constant 3 : i32
  %fraction = arith.constant 2.5 : f32
  %0 = tt.extern_elementwise %x, %three {symbol = "__nv_powif"} : (f32, i32) -> f32
  %1 = tt.extern_elementwise %x, %fraction {symbol = "__nv_powf"} : (f32, f32) -> f32
  return
}

// -----

func.func @assembly(%x: f32) {
  // expected-error @+1 {{tl.inline_asm_elementwise is not supported}}
  %0 = tt.elementwise_inline_asm "ex2.approx.f32 $0, $1;" %x : f32 -> f32
  return
}

// -----

func.func @another_library(%x: f32) {
  // expected-error @+1 {{'__ocml_exp_f32' is not part of libdevice}}
  %0 = tt.extern_elementwise %x {symbol = "__ocml_exp_f32"} : (f32) -> f32
  return
}

// -----

func.func @recursive() {
  // expected-error @+1 {{the recursive call to 'recursive' is not supported}}
  call @recursive() : () -> ()
  return
}
