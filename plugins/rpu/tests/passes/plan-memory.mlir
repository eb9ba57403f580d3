// RUN: flagtree-opt %s -flagtree-rpu-plan-memory | FileCheck %s

// An array starts at an even place, and the first vector is free again for the last.
// CHECK: rpu.vectors = 6
// CHECK: arith.constant 0
// CHECK: arith.constant 2
// CHECK: arith.constant 0
func.func @lifetimes(%index: i32) {
  %first = rpu.alloc 1
  %array = rpu.alloc 4
  %element = arith.addi %array, %index : i32
  rpu.compute exp %element, %first, %first : i32, i32
  %last = rpu.alloc 1
  rpu.compute exp %last, %element, %element : i32, i32
  return
}
