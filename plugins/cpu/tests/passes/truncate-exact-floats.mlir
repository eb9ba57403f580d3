// RUN: flagtree-opt %s --flagtree-cpu-truncate-exact-floats | FileCheck %s

// CHECK: %[[WIDE:.*]] = arith.sitofp %{{.*}} : tensor<8xi32> to tensor<8xf32>
// CHECK: arith.bitcast %[[WIDE]]
// CHECK: %[[EXACT:.*]] = arith.bitcast %{{.*}} : tensor<8xi16> to tensor<8xbf16>
// CHECK: %[[ROUNDED:.*]] = arith.sitofp %arg0 : tensor<8xi32> to tensor<8xbf16>
// CHECK: return %[[EXACT]], %[[ROUNDED]]
func.func @weights(%words: tensor<8xi32>) -> (tensor<8xbf16>, tensor<8xbf16>) {
  %mask = arith.constant dense<15> : tensor<8xi32>
  %nibbles = arith.andi %words, %mask : tensor<8xi32>
  %exact = arith.sitofp %nibbles : tensor<8xi32> to tensor<8xbf16>
  %rounded = arith.sitofp %words : tensor<8xi32> to tensor<8xbf16>
  return %exact, %rounded : tensor<8xbf16>, tensor<8xbf16>
}
