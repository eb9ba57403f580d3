// RUN: flagtree-opt %s -flagtree-rpu-legalize-integers -canonicalize | FileCheck %s

// Nothing is left of the high words if only the low one is used.
// CHECK: @low_word(%[[A:.*]]: i32, %{{.*}}: i32, %[[B:.*]]: i32, %{{.*}}: i32)
// CHECK-NEXT: %[[PRODUCT:.*]] = arith.muli %[[A]], %[[B]] : i32
// CHECK-NEXT: rpu.compute exp %[[PRODUCT]]
func.func @low_word(%a: i64, %b: i64) {
  %product = arith.muli %a, %b : i64
  %place = arith.trunci %product : i64 to i32
  rpu.compute exp %place, %place, %place : i32, i32
  return
}
