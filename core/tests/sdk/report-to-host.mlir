// RUN: flagtree-opt %s -flagtree-report-to-host | FileCheck %s

// CHECK: report_sites
// CHECK-SAME: too small
// CHECK-LABEL: @checked
// CHECK-SAME: i64 {tile.pointee
// CHECK-NOT: cf.assert
// CHECK: tile.scatter
func.func @checked(%holds: i1, %g0: i32, %g1: i32, %g2: i32, %x: i32, %y: i32, %z: i32) {
  cf.assert %holds, "too small"
  return
}
