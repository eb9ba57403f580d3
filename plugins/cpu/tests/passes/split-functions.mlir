// RUN: flagtree-opt %s -split-input-file -flagtree-cpu-split-functions=branches=1 | FileCheck %s
// RUN: flagtree-opt %s -split-input-file -flagtree-cpu-split-functions | FileCheck %s --check-prefix=SHORT

// SHORT-NOT: call
// CHECK-LABEL: @kernel
// CHECK: %[[FIRST:.*]]:2 = call @{{.*}}(%arg1, %arg0) : (i32, i1) -> (!llvm.ptr, i32)
// CHECK: call @{{.*}}(%[[FIRST]]#1, %arg0)
// Each part has its own copy of a constant.
// CHECK: func.func private @{{.*}}(%{{.*}}: i32, %{{.*}}: i1)
// CHECK-NEXT: arith.constant 7
func.func @kernel(%flag: i1, %x: i32) -> i32 {
  %seven = arith.constant 7 : i32
  %0 = scf.if %flag -> i32 { scf.yield %x : i32 } else { scf.yield %seven : i32 }
  %1 = scf.if %flag -> i32 { scf.yield %seven : i32 } else { scf.yield %0 : i32 }
  %2 = scf.if %flag -> i32 { scf.yield %1 : i32 } else { scf.yield %0 : i32 }
  return %2 : i32
}

// -----

// A variable stays on the stack of the kernel, which outlives each part.
// CHECK-LABEL: @counts
// CHECK: %[[COUNT:.*]] = llvm.alloca
// CHECK-COUNT-3: call @{{.*}}(%[[COUNT]], %arg0)
func.func @counts(%flag: i1) {
  %one = arith.constant 1 : i64
  %count = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  scf.if %flag { llvm.store %one, %count : i64, !llvm.ptr }
  scf.if %flag { llvm.store %one, %count : i64, !llvm.ptr }
  scf.if %flag { llvm.store %one, %count : i64, !llvm.ptr }
  return
}
