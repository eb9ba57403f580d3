// RUN: flagtree-opt %s --flagtree-cpu-choose-dots=routines=amx_bf16,avx512_bf16,avx512_f32 | FileCheck %s

// CHECK-LABEL: @too_few_rows_for_amx
// CHECK: linalg.matmul {flagtree.routine = "avx512_bf16"} ins(%arg0, %arg1
func.func @too_few_rows_for_amx(%a: tensor<8x32xbf16>, %b: tensor<32x32xbf16>, %c: tensor<8x32xf32>) -> tensor<8x32xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<8x32xbf16>, tensor<32x32xbf16>) outs(%c : tensor<8x32xf32>) -> tensor<8x32xf32>
  return %d : tensor<8x32xf32>
}

// CHECK-LABEL: @widened
// CHECK: %[[WIDE:.*]] = arith.extf %arg0
// CHECK: linalg.matmul {flagtree.routine = "avx512_f32"} ins(%[[WIDE]],
func.func @widened(%a: tensor<32x32xf16>, %c: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %d = linalg.matmul ins(%a, %a : tensor<32x32xf16>, tensor<32x32xf16>) outs(%c : tensor<32x32xf32>) -> tensor<32x32xf32>
  return %d : tensor<32x32xf32>
}

// CHECK-LABEL: @small
// CHECK: linalg.matmul ins({{.*}} : tensor<8x8xf32>, tensor<8x8xf32>)
func.func @small(%a: tensor<8x8xbf16>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %d = linalg.matmul ins(%a, %a : tensor<8x8xbf16>, tensor<8x8xbf16>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %d : tensor<8x8xf32>
}
