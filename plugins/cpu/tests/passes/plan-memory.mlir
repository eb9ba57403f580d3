// RUN: flagtree-opt %s -flagtree-cpu-plan-memory | FileCheck %s

// The first buffer lives on through the `select`. The third takes the second's place.
// CHECK: shared = 256
// CHECK: llvm.getelementptr %arg1[%c0_i64]
// CHECK: llvm.getelementptr %arg1[%c128_i64]
// CHECK: llvm.getelementptr %arg1[%c128_i64_
func.func @kernel(%arguments: !llvm.ptr, %scratch: !llvm.ptr, %flag: i1) {
  %size = arith.constant 100 : i64
  %first = llvm.alloca %size x i8 : (i64) -> !llvm.ptr
  %either = arith.select %flag, %first, %arguments : !llvm.ptr
  %second = llvm.alloca %size x i8 : (i64) -> !llvm.ptr
  llvm.store %size, %second : i64, !llvm.ptr
  %third = llvm.alloca %size x i8 : (i64) -> !llvm.ptr
  llvm.store %size, %third : i64, !llvm.ptr
  llvm.store %size, %either : i64, !llvm.ptr
  return
}
