// RUN: flagtree-opt %s -split-input-file -flagtree-ascend-legalize-types -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @half_sum
// CHECK: linalg.matmul ins({{.*}} : tensor<16x16xf16>, tensor<16x16xf16>) outs({{.*}} : tensor<16x16xf32>)
// CHECK: arith.truncf
func.func @half_sum(%x: tensor<16x16xf16>) -> tensor<16x16xf16> {
  %0 = linalg.matmul ins(%x, %x : tensor<16x16xf16>, tensor<16x16xf16>) outs(%x : tensor<16x16xf16>) -> tensor<16x16xf16>
  return %0 : tensor<16x16xf16>
}

// -----

func.func @double(%x: f32) -> f64 {
  // expected-error @+1 {{uses float64}}
  %0 = arith.extf %x : f32 to f64
  return %0 : f64
}
