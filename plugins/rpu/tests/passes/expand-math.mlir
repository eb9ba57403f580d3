// RUN: flagtree-opt %s -flagtree-rpu-expand-math | FileCheck %s

// CHECK: %[[POWER:.*]] = arith.mulf %arg0
// CHECK: math.exp %[[POWER]]
func.func @exp2(%x: tensor<16xf16>) -> tensor<16xf16> {
  %y = math.exp2 %x : tensor<16xf16>
  return %y : tensor<16xf16>
}
