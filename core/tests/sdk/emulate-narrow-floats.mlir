// RUN: flagtree-opt %s -flagtree-emulate-narrow-floats=native-half | FileCheck %s

// CHECK-LABEL: @half(%{{.*}}: tensor<8xi16>)
// CHECK: arith.extf
// CHECK: %[[SUM:.*]] = arith.addf {{.*}} : tensor<8xf32>
// CHECK: arith.truncf %[[SUM]]
func.func @half(%x: tensor<8xf16>) {
  %0 = arith.addf %x, %x : tensor<8xf16>
  tile.print "", %0 : tensor<8xf16>
  return
}

// CHECK-LABEL: @bytes(%{{.*}}: tensor<32xi8>) -> tensor<32xf32>
// CHECK-NOT: f8E5M2
func.func @bytes(%x: tensor<32xf8E5M2>) -> tensor<32xf32> {
  %0 = arith.extf %x : tensor<32xf8E5M2> to tensor<32xf32>
  return %0 : tensor<32xf32>
}
