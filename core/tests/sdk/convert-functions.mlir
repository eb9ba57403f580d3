// RUN: flagtree-opt %s -flagtree-convert-functions | FileCheck %s
// RUN: flagtree-opt %s -flagtree-convert-functions=keep-barriers | FileCheck %s --check-prefix=KEPT

// KEPT: tile.barrier
// KEPT-NEXT: call @helper

// CHECK-LABEL: func.func @kernel(%{{.*}}: i1 {tt.divisibility = 16 : i32})
// CHECK: tile.gather %{{.*}}, %false, %{{.*}} {isVolatile}
// CHECK-NEXT: call @helper
// CHECK-NEXT: return
tt.func public @kernel(%flag: i1 {tt.divisibility = 16 : i32}) {
  gpu.barrier
  llvm.intr.assume %flag : i1
  %0 = tt.call @helper(%flag) : (i1) -> i1
  tt.return
}

// CHECK-LABEL: func.func private @helper
tt.func private @helper(%flag: i1) -> i1 {
  tt.return %flag : i1
}
