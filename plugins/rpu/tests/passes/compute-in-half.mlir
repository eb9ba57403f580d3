// RUN: flagtree-opt %s -split-input-file -verify-diagnostics -flagtree-rpu-compute-in-half | FileCheck %s

// CHECK: narrowed = [
// CHECK-LABEL: @mean
// CHECK: %[[SUM:.*]] = tile.reduce
// CHECK: rpu.scale = -8
// CHECK-DAG: %[[COUNT:.*]] = arith.constant 1.500000e+00 : f16
// CHECK-DAG: %[[MEAN:.*]] = arith.divf %[[SUM]], %[[COUNT]]
// CHECK-DAG: arith.constant -6.550400e+04 : f16
func.func @mean(%x: tensor<512xf16>, %at: i64, %mask: i1) {
  %wide = arith.extf %x : tensor<512xf16> to tensor<512xf32>
  %sum = tile.reduce %wide along 0 {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tile.yield %c : f32
  } : (tensor<512xf32>) -> f32
  %count = arith.constant 384.0 : f32
  %mean = arith.divf %sum, %count : f32
  %floor = arith.constant -1.0e30 : f32
  %bounded = arith.maxnumf %mean, %floor : f32
  %narrow = arith.truncf %bounded : f32 to f16
  tile.scatter %at, %mask, %narrow : i64, i1, f16
  return
}

// -----

func.func @stores_fp32(%x: f32, %at: i64, %mask: i1) {
  // expected-error @+1 {{cannot load or store fp32}}
  tile.scatter %at, %mask, %x : i64, i1, f32
  return
}
