// RUN: flagtree-opt %s -flagtree-nvidia-guard-flattening | FileCheck %s

// CHECK-LABEL: @nests
tt.func public @nests(%p: !tt.ptr<i32>, %start: i32, %stop: i32, %step: i32) {
  // CHECK: %[[END:.*]] = arith.maxsi
  // CHECK-NEXT: scf.for {{.*}} to %[[END]]
  // CHECK: {tt.flatten}
  scf.for %i = %start to %stop step %step : i32 {
    %own = tt.addptr %p, %i : !tt.ptr<i32>, i32
    %end = tt.load %own : !tt.ptr<i32>
    scf.for %j = %start to %end step %step : i32 {
    }
  } {tt.flatten}

  // CHECK-NOT: tt.flatten
  scf.for %i = %start to %stop step %step : i32 {
    %end = tt.load %p : !tt.ptr<i32>
    scf.for %j = %start to %end step %step : i32 {
    }
  } {tt.flatten}

  // CHECK: llvm.intr.assume
  // CHECK-NOT: arith.maxsi
  // CHECK: {tt.flatten}
  %runs = arith.cmpi sgt, %stop, %start : i32
  llvm.intr.assume %runs : i1
  scf.for %i = %start to %stop step %step : i32 {
    scf.for %j = %start to %stop step %step : i32 {
    }
  } {tt.flatten}
  tt.return
}
