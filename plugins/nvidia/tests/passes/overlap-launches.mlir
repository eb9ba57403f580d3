// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-overlap-launches | FileCheck %s

// CHECK-LABEL: @short
// CHECK-NEXT: griddepcontrol.wait
// CHECK-SAME: griddepcontrol.launch_dependents
// CHECK-NEXT: tt.store
tt.func public @short(%p: !tt.ptr<i32>, %n: i32) {
  tt.store %p, %n : !tt.ptr<i32>
  tt.return
}

// -----

// CHECK-LABEL: @with_a_loop
// CHECK-NEXT: griddepcontrol.wait
// CHECK-NEXT: scf.for
tt.func public @with_a_loop(%p: !tt.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  }
  tt.return
}
