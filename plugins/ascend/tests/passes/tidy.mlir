// RUN: flagtree-opt %s -flagtree-ascend-tidy | FileCheck %s
// RUN: flagtree-opt %s -flagtree-ascend-tidy=marks-barriers | FileCheck %s --check-prefix=MARKS

// CHECK-LABEL: @filled_twice
// CHECK: linalg.fill
// CHECK-NEXT: arith.addf
// CHECK: linalg.fill
// CHECK-NEXT: arith.mulf
func.func @filled_twice(%x: tensor<64xf32>) -> tensor<64xf32> {
  %two = arith.constant dense<2.0> : tensor<64xf32>
  %0 = arith.addf %x, %two : tensor<64xf32>
  %1 = arith.mulf %0, %two : tensor<64xf32>
  return %1 : tensor<64xf32>
}

// CHECK-LABEL: @truncated_splat
// CHECK: %[[BYTE:.*]] = arith.trunci %arg0 : i32 to i8
// CHECK: linalg.fill ins(%[[BYTE]]
func.func @truncated_splat(%x: i32) -> tensor<8xi8> {
  %0 = tensor.splat %x : tensor<8xi32>
  %1 = arith.trunci %0 : tensor<8xi32> to tensor<8xi8>
  return %1 : tensor<8xi8>
}

// CHECK-LABEL: @conditional_barrier
// CHECK-NOT: annotation.mark
// MARKS-LABEL: @conditional_barrier
// MARKS: annotation.mark
// MARKS-NEXT: gpu.barrier
func.func @conditional_barrier(%has_strayed: i1) {
  scf.if %has_strayed {
    gpu.barrier
  }
  return
}
