// RUN: flagtree-opt %s -split-input-file -flagtree-expand-scaled-dots -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @packed_and_scaled
// CHECK: tt.join
// CHECK: %[[LHS:.*]] = arith.mulf {{.*}} : tensor<8x64xf32>
// CHECK: tt.dot %[[LHS]], {{.*}} : tensor<8x64xf32> * tensor<64x8xf32>
func.func @packed_and_scaled(%a: tensor<8x32xi8>, %scale: tensor<8x2xi8>, %b: tensor<64x8xbf16>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = tt.dot_scaled %a scale %scale, %b, %c lhs = e2m1 rhs = bf16 : tensor<8x32xi8>, tensor<8x2xi8> * tensor<64x8xbf16> -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// -----

func.func @six_bits(%a: tensor<8x8xi8>, %c: tensor<8x8xf32>) {
  // expected-error @+1 {{has a format or a scale shape that is not supported}}
  %0 = tt.dot_scaled %a, %a, %c lhs = e2m3 rhs = e2m3 : tensor<8x8xi8> * tensor<8x8xi8> -> tensor<8x8xf32>
  return
}
