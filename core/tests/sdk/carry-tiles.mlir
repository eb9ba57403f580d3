// RUN: flagtree-opt %s -flagtree-carry-tiles | FileCheck %s --check-prefixes=CHECK,SWAP
// RUN: flagtree-opt %s -flagtree-carry-tiles=copy-back | FileCheck %s --check-prefixes=CHECK,BACK

// CHECK-LABEL: @loop
// SWAP: %[[BUFFER:.*]] = tile.buffer 2 of tensor<8xf32>
// BACK: %[[BUFFER:.*]] = tile.buffer 1 of tensor<8xf32>
// CHECK-NEXT: tile.write %arg0 to %[[BUFFER]]
// SWAP: iter_args(%[[THIS:.*]] = %c0_i64)
// SWAP-NEXT: arith.constant
// SWAP-NEXT: %[[OTHER:.*]] = arith.xori %[[THIS]]
// SWAP-NEXT: tile.read %[[BUFFER]][%[[THIS]]]
// SWAP: tile.write early %{{.*}} to %[[BUFFER]][%[[OTHER]]]
// BACK: %[[DETOUR:.*]] = tile.buffer
// BACK: %[[NEXT:.*]] = tile.read %[[DETOUR]]
// BACK-NEXT: tile.write %[[NEXT]] to %[[BUFFER]]
// CHECK: %[[LAST:.*]] = tile.read %[[BUFFER]]
// CHECK-NEXT: return %[[LAST]]
func.func @loop(%first: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %last = scf.for %i = %n to %n step %n iter_args(%x = %first) -> tensor<8xf32> {
    %y = arith.mulf %x, %x {tile.recomputed} : tensor<8xf32>
    scf.yield %y : tensor<8xf32>
  }
  return %last : tensor<8xf32>
}

// CHECK-LABEL: @accumulator
// CHECK: tile.buffer 1 of
// CHECK: tile.write early
func.func @accumulator(%x: tensor<4x4xf32>, %n: index) {
  %last = scf.for %i = %n to %n step %n iter_args(%sum = %x) -> tensor<4x4xf32> {
    %y = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%sum : tensor<4x4xf32>) -> tensor<4x4xf32>
    scf.yield %y : tensor<4x4xf32>
  }
  return
}

// CHECK-LABEL: @branch
// CHECK: scf.if %arg1 -> (tensor<8xf32>)
// CHECK-COUNT-2: tile.write early %arg0
func.func @branch(%x: tensor<8xf32>, %c: i1) {
  %0:2 = scf.if %c -> (tensor<8xf32>, tensor<8xf32>) {
    scf.yield %x, %x : tensor<8xf32>, tensor<8xf32>
  } else {
    scf.yield %x, %x : tensor<8xf32>, tensor<8xf32>
  } {tile.kept = array<i64: 1>}
  return
}

// CHECK-LABEL: @switch
// CHECK-COUNT-2: scf.if
func.func @switch(%n: index) {
  scf.index_switch %n
  case 1 { tile.barrier scf.yield }
  case 2 { scf.yield }
  default { scf.yield }
  return
}
