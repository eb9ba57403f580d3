// RUN: flagtree-opt %s -flagtree-trace-pointers -flagtree-ascend-plan-tiles=elements=1024 -flagtree-delay-loads -flagtree-ascend-emit-linalg=elements=1024 -flagtree-ascend-tidy | FileCheck %s

// A loop over programs, and within it one over sub-tiles. No tensor is larger.
// CHECK-LABEL: func.func @chain(%arg0: memref<?xi8>, %arg1: memref<?xi8>, %arg2: memref<?xf32>
// CHECK-SAME: global_kernel = "local", mix_mode = "aiv"
// CHECK: scf.for
// CHECK: scf.for {{.*}} step %c1024
// CHECK: memref.copy
// CHECK: math.exp {{.*}} : tensor<1024xf32>
// CHECK: bufferization.materialize_in_destination
// CHECK-NOT: tensor<65536
func.func @chain(%at: i64 {tile.pointee = f32}, %n: i64, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %pad = arith.constant 0.0 : f32
  %0 = tile.load %at strides[%c1] from[%c0] to[%n] pad %pad if %true : tensor<65536xf32>
  %1 = math.exp %0 : tensor<65536xf32>
  tile.store %1, %at strides[%c1] from[%c0] to[%n] if %true : tensor<65536xf32>
  return
}

// The cube core reads a transposed operand where it is. The destination of the
// transpose has no content, and the vendor's compiler crashes on a store of it.
// CHECK-LABEL: func.func @transposed_operand
// CHECK-NOT: bufferization.materialize_in_destination
// CHECK: linalg.fill {{.*}} tensor<64x64xf32>
func.func @transposed_operand(%at: i64 {tile.pointee = f16}, %out: i64 {tile.pointee = f32}, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %pad = arith.constant 0.0 : f16
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %0 = tile.load %at strides[%c64, %c1] from[%c0, %c0] to[%c64, %c64] pad %pad if %true : tensor<64x64xf16>
  %empty = tensor.empty() : tensor<64x64xf16>
  %1 = linalg.transpose ins(%0 : tensor<64x64xf16>) outs(%empty : tensor<64x64xf16>) permutation = [1, 0]
  %2 = linalg.matmul ins(%0, %1 : tensor<64x64xf16>, tensor<64x64xf16>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  tile.store %2, %out strides[%c64, %c1] from[%c0, %c0] to[%c64, %c64] if %true : tensor<64x64xf32>
  return
}

// Copies through two arguments wait for each other if either leaves its argument,
// and a barrier waits for all.
// CHECK-LABEL: func.func @two_arguments
// CHECK: memref.copy
// CHECK: arith.ori
// CHECK: scf.if
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: }
// CHECK: bufferization.materialize_in_destination
// CHECK-NEXT: gpu.barrier
func.func @two_arguments(%a: i64 {tile.pointee = f32}, %b: i64 {tile.pointee = f32}, %far: i64, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %pad = arith.constant 0.0 : f32
  %0 = tile.load %b strides[%c1] from[%c0] to[%c64] pad %pad if %true : tensor<64xf32>
  %at = arith.addi %a, %far : i64
  tile.store %0, %at strides[%c1] from[%c0] to[%c64] if %true : tensor<64xf32>
  tile.barrier
  return
}

// Each vector core takes 32 rows of the epilogue, and they meet before the store.
// CHECK-LABEL: func.func @halved_epilogue
// CHECK: linalg.matmul {{.*}} -> tensor<64x64xf32>
// CHECK: hivm.hir.sync_block[<ALL_SUB_VECTOR>]
// CHECK: scf.for {{.*}} to %c32_i64 step %c16_i64
// CHECK: math.exp {{.*}} : tensor<16x64xf32>
func.func @halved_epilogue(%at: i64 {tile.pointee = f16}, %out: i64 {tile.pointee = f32}, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %pad = arith.constant 0.0 : f16
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %0 = tile.load %at strides[%c64, %c1] from[%c0, %c0] to[%c64, %c64] pad %pad if %true : tensor<64x64xf16>
  %1 = linalg.matmul ins(%0, %0 : tensor<64x64xf16>, tensor<64x64xf16>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  %2 = math.exp %1 : tensor<64x64xf32>
  tile.store %2, %out strides[%c64, %c1] from[%c0, %c0] to[%c64, %c64] if %true : tensor<64x64xf32>
  return
}

// Each round of a scan picks the earlier elements on the chip.
// CHECK-LABEL: func.func @scan
// CHECK: scf.for {{.*}} iter_args
// CHECK-NOT: memref.copy
// CHECK: hfusion.gather {{.*}} axis = 0 -> tensor<256xf32>
// CHECK-NOT: memref.copy
// CHECK: bufferization.materialize_in_destination
func.func @scan(%at: i64 {tile.pointee = f32}, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c256 = arith.constant 256 : i64
  %pad = arith.constant 0.0 : f32
  %0 = tile.load %at strides[%c1] from[%c0] to[%c256] pad %pad if %true : tensor<256xf32>
  %1 = tile.scan %0 along 0 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tile.yield %sum : f32
  } : (tensor<256xf32>) -> tensor<256xf32>
  tile.store %1, %at strides[%c1] from[%c0] to[%c256] if %true : tensor<256xf32>
  return
}
