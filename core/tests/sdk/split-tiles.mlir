// RUN: flagtree-opt %s -flagtree-trace-pointers -flagtree-plan-sub-tiles=elements=1024 \
// RUN:   -flagtree-delay-loads -flagtree-split-tiles=elements=1024 -canonicalize | FileCheck %s

// CHECK-LABEL: @in_place
// CHECK: scf.for {{.*}} step %c1024
// CHECK: %[[X:.*]] = tile.load {{.*}} : tensor<1024xf32>
// CHECK-NEXT: %[[Y:.*]] = math.exp %[[X]]
// CHECK: tile.store %[[Y]]
// CHECK-NOT: tensor<65536
func.func @in_place(%at: i64 {tile.pointee = f32}, %n: i64, %pad: f32) {
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %x = tile.load %at strides[%one] from[%zero] to[%n] pad %pad if %true : tensor<65536xf32>
  %y = math.exp %x : tensor<65536xf32>
  tile.store %y, %at strides[%one] from[%zero] to[%n] if %true : tensor<65536xf32>
  return
}

// A tile that has to outlast a barrier is spilled.
// CHECK-LABEL: @spilled
// CHECK: tile.spill_area 16384
func.func @spilled(%at: i64 {tile.pointee = f32}, %n: i64, %pad: f32) {
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %x = tile.load %at strides[%one] from[%zero] to[%n] pad %pad if %true : tensor<4096xf32>
  tile.barrier
  tile.store %x, %at strides[%one] from[%zero] to[%n] if %true : tensor<4096xf32>
  return
}
