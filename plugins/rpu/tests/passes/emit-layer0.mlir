// RUN: flagtree-opt %s -flagtree-trace-pointers -flagtree-rpu-plan-tiles -flagtree-rpu-emit-layer0 -canonicalize | FileCheck %s

// The factor moves behind the integer, and the product is computed as it is stored.
// CHECK: written = [0]
// CHECK: @triton_scale(%[[P:.*]]: memref<?xf16>, %{{.*}}: i64, %[[FACTOR:.*]]: f16)
// CHECK: rpu.alloc 4
// CHECK: scf.for
// CHECK: rpu.load %{{.*}}, %[[P]]
// CHECK: scf.for
// CHECK: rpu.compute mul %[[PRODUCT:[0-9]+]], %{{.*}}, %[[FACTOR]]
// CHECK: rpu.store %[[PRODUCT]], %[[P]]
// CHECK: rpu.fence
func.func @scale(%p: i64 {tile.pointee = f16}, %factor: f16, %n: i64, %gx: i32, %gy: i32, %gz: i32, %x: i32, %y: i32, %z: i32) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %true = arith.constant true
  %tile = tile.load %p strides [%one] from [%zero] to [%n] pad %factor if %true : tensor<1024xf16>
  %factors = tensor.splat %factor : tensor<1024xf16>
  %scaled = arith.mulf %tile, %factors : tensor<1024xf16>
  tile.store %scaled, %p strides [%one] from [%zero] to [%n] if %true : tensor<1024xf16>
  return
}
