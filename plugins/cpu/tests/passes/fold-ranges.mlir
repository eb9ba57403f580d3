// RUN: flagtree-opt %s --flagtree-cpu-fold-ranges | FileCheck %s

// CHECK: %[[ALL:.*]] = arith.constant dense<true>
// CHECK: %[[SOME:.*]] = arith.cmpi sgt
// CHECK: %[[NONE:.*]] = arith.constant dense<false>
// CHECK: tt.return %[[ALL]], %[[SOME]], %[[NONE]]
tt.func @masks() -> (tensor<8xi1>, tensor<8xi1>, tensor<8xi1>) {
  %range = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %seven = arith.constant dense<7> : tensor<8xi32>
  %eight = arith.constant dense<8> : tensor<8xi32>
  %all = arith.cmpi slt, %range, %eight : tensor<8xi32>
  %some = arith.cmpi sgt, %seven, %range : tensor<8xi32>
  %none = arith.cmpi ugt, %range, %seven : tensor<8xi32>
  tt.return %all, %some, %none : tensor<8xi1>, tensor<8xi1>, tensor<8xi1>
}
