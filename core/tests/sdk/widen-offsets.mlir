// RUN: flagtree-opt %s -split-input-file -flagtree-widen-offsets | FileCheck %s

// CHECK: has_wide_offsets = false
// CHECK-SAME: offset_checks = [{argument = 0 : i32, formula = 2 : i64
// CHECK-SAME: offset_formulas = {{\[}}["program", 0], ["argument", 1], ["multiply", 0, 1]]
// CHECK-LABEL: @only_described(%arg0: !tt.ptr<i32>, %arg1: i32)
// CHECK: arith.muli {{.*}} : i32
tt.func public @only_described(%x: !tt.ptr<i32> {tt.flagtree_argument = 0 : i32},
                               %stride: i32 {tt.flagtree_argument = 1 : i32}) {
  %row = tt.get_program_id x : i32
  %start = arith.muli %row, %stride : i32
  %p = tt.addptr %x, %start : !tt.ptr<i32>, i32
  tt.store %p, %row : !tt.ptr<i32>
  tt.return
}

// -----

// CHECK-LABEL: @widened
// CHECK: %[[START:.*]] = arith.muli {{.*}} : i64
// CHECK: %[[NARROW:.*]] = arith.trunci %[[START]] : i64 to i32
// CHECK: %[[HASH:.*]] = arith.muli %[[NARROW]], %arg1 : i32
// CHECK: arith.remsi %[[HASH]], %arg1 : i32
// CHECK: arith.addi %[[START]], {{.*}} : i64
tt.func public @widened(
    %x: !tt.ptr<i32> {tt.flagtree_argument = 0 : i32, tt.flagtree_widen = 1 : i32}, %stride: i32) {
  %row = tt.get_program_id x : i32
  %start = arith.muli %row, %stride : i32
  %hash = arith.muli %start, %stride : i32
  %column = arith.remsi %hash, %stride : i32
  %offset = arith.addi %start, %column : i32
  %p = tt.addptr %x, %offset : !tt.ptr<i32>, i32
  tt.store %p, %row : !tt.ptr<i32>
  tt.return
}
