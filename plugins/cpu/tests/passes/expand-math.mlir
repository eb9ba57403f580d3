// RUN: flagtree-opt %s -split-input-file -flagtree-cpu-expand-math -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @inline
// CHECK-NOT: {{math.exp|llvm.call}}
// CHECK: return
func.func @inline(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: @per_lane
// CHECK-COUNT-2: llvm.call @flagtree_exp(
func.func @per_lane(%x: vector<2xf64>) -> vector<2xf64> {
  %0 = math.exp %x : vector<2xf64>
  return %0 : vector<2xf64>
}

// -----

func.func @unknown(%x: f32) {
  // expected-error @+1 {{the function 'system' is not supported on the CPU}}
  %0 = tile.math "system"(%x) : (f32) -> f32
  return
}
