// RUN: flagtree-opt %s -flagtree-legalize-to-words -canonicalize | FileCheck %s

// Nothing is left of the high words if only the low one is used.
// CHECK: @low_word(%[[A:.*]]: i32, %{{.*}}: i32, %[[B:.*]]: i32, %{{.*}}: i32)
// CHECK-NEXT: %[[PRODUCT:.*]] = arith.muli %[[A]], %[[B]] : i32
// CHECK-NEXT: tile.print "", %[[PRODUCT]]
func.func @low_word(%a: i64, %b: i64) {
  %product = arith.muli %a, %b : i64
  %place = arith.trunci %product : i64 to i32
  tile.print "", %place : i32
  return
}

// CHECK-LABEL: @wide_index
// CHECK: scf.while {{.*}} : (i32, i32) -> (i32, i32)
func.func @wide_index(%start: i64, %end: i64, %step: i64) {
  scf.for %i = %start to %end step %step : i64 {
    tile.barrier
  }
  return
}
