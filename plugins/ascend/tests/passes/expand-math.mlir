// RUN: flagtree-opt %s -split-input-file -flagtree-ascend-expand-math -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @scalar
// CHECK: math.exp {{.*}} : tensor<1xf32>
// CHECK: tensor.extract
func.func @scalar(%x: f32) -> f32 {
  %0 = math.exp %x : f32
  return %0 : f32
}

// -----

// CHECK-LABEL: @missing
// CHECK-NOT: math.cosh
// CHECK: math.exp
func.func @missing(%x: tensor<64xf32>) -> tensor<64xf32> {
  %0 = math.cosh %x : tensor<64xf32>
  return %0 : tensor<64xf32>
}

// -----

func.func @directed(%x: tensor<64xf32>) -> tensor<64xf32> {
  // expected-error @+1 {{only rounds to nearest}}
  %0 = tile.math "fadd_rd"(%x, %x) : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  return %0 : tensor<64xf32>
}
