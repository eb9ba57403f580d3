// RUN: flagtree-opt %s -split-input-file -flagtree-cpu-plan-tiles -flagtree-delay-loads -flagtree-cpu-emit-loops -verify-diagnostics | FileCheck %s

// The load, the arithmetic and the store share one loop.
// CHECK-LABEL: @flagtree_kernel
// CHECK: scf.for
// CHECK:   llvm.load {{.*}} -> vector<16xf32>
// CHECK:   math.exp {{.*}} : vector<16xf32>
// CHECK:   llvm.store {{.*}} : vector<16xf32>
// The only other one stores the last, partial vector.
// CHECK: scf.for
// CHECK-NOT: math.exp
// CHECK:   llvm.intr.masked.store
// CHECK-NOT: scf.for
func.func @fused(%in: i64, %out: i64, %n: i64, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %pad = arith.constant 0.0 : f32
  %0 = tile.load %in strides[%c1] from[%c0] to[%n] pad %pad if %true : tensor<65536xf32>
  %1 = math.exp %0 : tensor<65536xf32>
  tile.store %1, %out strides[%c1] from[%c0] to[%n] if %true : tensor<65536xf32>
  return
}

// -----

// Short rows are read by masked vectors, unless their elements are strided.
// CHECK-LABEL: @flagtree_kernel
// CHECK: scf.for
// CHECK:   scf.for
// CHECK:     llvm.intr.masked.load {{.*}} -> vector<16xf32>
// CHECK: read_window
func.func @rows(%data: i64, %n: i64, %step: i64, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %pad = arith.constant 0.0 : f32
  %0 = tile.load %data strides[%n, %step] from[%c0, %c0] to[%c8, %n] pad %pad if %true : tensor<8x64xf32>
  tile.store %0, %data strides[%n, %step] from[%c0, %c0] to[%c8, %n] if %true : tensor<8x64xf32>
  return
}

// -----

// Six rows by two vectors stay in registers.
// CHECK-LABEL: @flagtree_kernel
// CHECK-COUNT-12: llvm.intr.fmuladd{{.*}} -> vector<8xf32>
// CHECK-NEXT: scf.yield
func.func @blocked(%g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %ones = arith.constant dense<1.0> : tensor<64x64xf32>
  %0 = linalg.matmul ins(%ones, %ones : tensor<64x64xf32>, tensor<64x64xf32>) outs(%ones : tensor<64x64xf32>) -> tensor<64x64xf32>
  return
}

// -----

func.func @unknown(%g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  // expected-error @+1 {{'tensor.from_elements' op is not supported on the CPU}}
  %0 = tensor.from_elements %x, %y : tensor<2xi32>
  return
}

// -----

// Only the loop that does nothing but watch memory tells the runtime.
// CHECK-LABEL: @flagtree_kernel
// CHECK: scf.while
// CHECK:   llvm.load volatile
// CHECK:   %[[ON:.*]] = llvm.call @flagtree_keep_waiting
// CHECK:   cf.assert %[[ON]]
// CHECK: scf.while
// CHECK-NOT: flagtree_keep_waiting
func.func @waits(%flag: i64, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  %true = arith.constant true
  scf.while : () -> () {
    %0 = tile.gather %flag, %true, %x {isVolatile} : (i64, i1, i32) -> i32
    %1 = arith.cmpi ne, %0, %x : i32
    scf.condition(%1)
  } do {
    scf.yield
  }
  scf.while : () -> () {
    %0 = tile.gather %flag, %true, %x {isVolatile} : (i64, i1, i32) -> i32
    %1 = arith.cmpi ne, %0, %x : i32
    scf.condition(%1)
  } do {
    tile.scatter %flag, %true, %y : i64, i1, i32
    scf.yield
  }
  return
}
