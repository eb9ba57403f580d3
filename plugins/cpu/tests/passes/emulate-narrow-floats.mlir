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
