// RUN: flagtree-opt %s -flagtree-widen-combiners | FileCheck %s

// CHECK-LABEL: @pairs
// CHECK: %[[WIDE:.*]] = arith.extf %arg0
// CHECK: %[[BOTH:.*]]:2 = tile.scan %[[WIDE]], %arg1
// CHECK-NEXT: ^bb0(%{{.*}}: f32, %{{.*}}: i32, %{{.*}}: f32, %{{.*}}: i32):
// CHECK: %[[DECAY:.*]] = arith.extf %arg2
// CHECK-NEXT: arith.mulf %{{.*}}, %[[DECAY]] : f32
// CHECK: arith.truncf %[[BOTH]]#0
func.func @pairs(%x: tensor<8xbf16>, %n: tensor<8xi32>, %decay: bf16) -> tensor<8xbf16> {
  %0:2 = tile.scan %x, %n along 0 {
  ^bb0(%a: bf16, %i: i32, %b: bf16, %j: i32):
    %less = arith.mulf %a, %decay : bf16
    %sum = arith.addf %less, %b : bf16
    tile.yield %sum, %j : bf16, i32
  } : (tensor<8xbf16>, tensor<8xi32>) -> (tensor<8xbf16>, tensor<8xi32>)
  return %0#0 : tensor<8xbf16>
}

// CHECK-LABEL: @exact
// CHECK-NOT: f32
func.func @exact(%x: tensor<8xf16>) -> f16 {
  %0 = tile.reduce %x along 0 {
  ^bb0(%a: f16, %b: f16):
    %top = arith.maxnumf %a, %b : f16
    tile.yield %top : f16
  } : (tensor<8xf16>) -> f16
  return %0 : f16
}

// CHECK-LABEL: @rounds_on_purpose
// CHECK-NEXT: tile.reduce %arg0
func.func @rounds_on_purpose(%x: tensor<8xf16>) -> f16 {
  %0 = tile.reduce %x along 0 {
  ^bb0(%a: f16, %b: f16):
    %sum = arith.addf %a, %b : f16
    %wide = arith.extf %sum : f16 to f32
    %root = math.sqrt %wide : f32
    %narrow = arith.truncf %root : f32 to f16
    tile.yield %narrow : f16
  } : (tensor<8xf16>) -> f16
  return %0 : f16
}
