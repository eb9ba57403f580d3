// RUN: flagtree-opt %s -flagtree-cpu-emulate-narrow-floats=native-half | FileCheck %s

// CHECK-LABEL: @half(%{{.*}}: tensor<8xi16>)
// CHECK: arith.extf
// CHECK: %[[SUM:.*]] = arith.addf {{.*}} : tensor<8xf32>
// CHECK: arith.truncf %[[SUM]]
func.func @half(%x: tensor<8xf16>) {
  %0 = arith.addf %x, %x : tensor<8xf16>
  tile.print "", %0 : tensor<8xf16>
  return
}

// CHECK-LABEL: @sum_rounds_once
// CHECK-NOT: bf16
// CHECK: tile.reduce
// CHECK-NEXT: ^bb0(%{{.*}}: f32, %{{.*}}: f32):
// CHECK-NEXT: arith.addf
// CHECK-NEXT: tile.yield
// CHECK-NOT: bf16
func.func @sum_rounds_once(%x: tensor<8xbf16>) {
  %0 = tile.reduce %x along 0 {
  ^bb0(%a: bf16, %b: bf16):
    %sum = arith.addf %a, %b : bf16
    tile.yield %sum : bf16
  } : (tensor<8xbf16>) -> bf16
  tile.print "", %0 : bf16
  return
}
