// RUN: flagtree-opt %s -split-input-file -verify-diagnostics

tt.func @odd_size(%x: f32) {
  // expected-error @+1 {{power-of-two tile}}
  %0 = tt.splat %x : f32 -> tensor<3xf32>
  tt.return
}

// -----

tt.func @range() {
  // expected-error @+1 {{a result shape that follows from its operands}}
  %0 = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<4xi32>
  tt.return
}

// -----

tt.func @broadcast(%x: tensor<2x4xf32>) {
  // expected-error @+1 {{only dimensions of size 1 grow}}
  %0 = tt.broadcast %x : tensor<2x4xf32> -> tensor<4x4xf32>
  tt.return
}

// -----

tt.func @transpose(%x: tensor<4x4xf32>) {
  // expected-error @+1 {{a permutation}}
  %0 = tt.trans %x {order = array<i32: 1, 1>} : tensor<4x4xf32> -> tensor<4x4xf32>
  tt.return
}

// -----

tt.func @dot(%a: tensor<4x8xf32>, %c: tensor<4x8xf32>) {
  // expected-error @+1 {{matrices that can be multiplied}}
  %0 = tt.dot %a, %a, %c : tensor<4x8xf32> * tensor<4x8xf32> -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func @axis(%x: tensor<4xf32>) {
  // expected-error @+1 {{an axis within the rank}}
  %0 = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4xf32>) -> f32
  tt.return
}

// -----

tt.func @other_without_mask(%p: tensor<4x!tt.ptr<f32>>, %other: tensor<4xf32>) {
  // expected-error @+1 {{a mask where it has `other`}}
  %0 = tt.load %p, , %other : tensor<4x!tt.ptr<f32>>
  tt.return
}

// -----

func.func @no_fallback(%base: i64, %guard: i1, %pad: f32) {
  // expected-error @+1 {{requires a fallback unless its guard is true}}
  %0 = tile.load %base strides[%base] from[%base] to[%base] pad %pad if %guard : tensor<4xf32>
  return
}
