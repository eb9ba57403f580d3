// RUN: flagtree-opt %s -flagtree-nvidia-rule-out-empty-loops | FileCheck %s

// CHECK: conditions = [
// CHECK: %[[END:.*]] = arith.maxsi
// CHECK: scf.for {{.*}} to %[[END]]
// The second loop may be empty in only some programs.
// CHECK-NOT: arith.maxsi
tt.func public @sums(%map: !tt.tensordesc<tensor<16x16xf32>>, %to: i32, %x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %from = arith.constant 0 : i32
  %first = scf.for %i = %from to %to step %to iter_args(%sum = %x) -> tensor<16x16xf32> : i32 {
    %y = tt.descriptor_load %map[%i, %i] : !tt.tensordesc<tensor<16x16xf32>> -> tensor<16x16xf32>
    %next = tt.dot %y, %x, %sum : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
    scf.yield %next : tensor<16x16xf32>
  }
  %program = tt.get_program_id x : i32
  %second = scf.for %i = %from to %program step %to iter_args(%sum = %first) -> tensor<16x16xf32> : i32 {
    %y = tt.descriptor_load %map[%i, %i] : !tt.tensordesc<tensor<16x16xf32>> -> tensor<16x16xf32>
    %next = tt.dot %y, %x, %sum : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
    scf.yield %next : tensor<16x16xf32>
  }
  tt.return %second : tensor<16x16xf32>
}
