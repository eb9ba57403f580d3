// RUN: flagtree-opt %s -flagtree-expand-functions=functions=exp2,tanh,exp | FileCheck %s

// CHECK-LABEL: @exp2
// CHECK: %[[POWER:.*]] = arith.mulf %arg0
// CHECK: math.exp %[[POWER]]
func.func @exp2(%x: tensor<16xf16>) -> tensor<16xf16> {
  %y = math.exp2 %x : tensor<16xf16>
  return %y : tensor<16xf16>
}

// What an expansion needs is expanded in its turn. Nothing else is.
// CHECK-LABEL: @tanh
// CHECK-NOT: math.{{tanh|exp}}
// CHECK: math.log
// CHECK: math.tanh %arg1 : f64
func.func @tanh(%x: f32, %wide: f64) -> (f32, f64) {
  %0 = math.tanh %x : f32
  %1 = math.log %0 : f32
  %2 = math.tanh %wide : f64
  return %1, %2 : f32, f64
}
