// RUN: flagtree-opt %s -flagtree-inline-fallbacks | FileCheck %s

// CHECK-LABEL: @guarded
// CHECK: scf.if %arg2
// CHECK: tile.load {{.*}} if %true :
// CHECK: else
// CHECK: tile.gather
func.func @guarded(%n: i64, %pad: f16, %guard: i1, %at: tensor<4xi64>, %mask: tensor<4xi1>, %other: tensor<4xf16>) {
  %x = tile.load %n strides [%n] from [%n] to [%n] pad %pad if %guard else {
    %y = tile.gather %at, %mask, %other : (tensor<4xi64>, tensor<4xi1>, tensor<4xf16>) -> tensor<4xf16>
    tile.yield %y : tensor<4xf16>
  } : tensor<4xf16>
  return
}
