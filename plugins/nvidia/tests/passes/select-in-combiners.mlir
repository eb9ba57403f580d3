// RUN: flagtree-opt %s -flagtree-nvidia-select-in-combiners | FileCheck %s

// CHECK-LABEL: @combiners
tt.func public @combiners(%x: tensor<64xi32>, %flag: i1) {
  // CHECK: %[[SUM:.*]] = arith.addi
  // CHECK-NEXT: %[[INNER:.*]] = arith.select %{{.*}}, %[[SUM]]
  // CHECK-NEXT: %[[OUTER:.*]] = arith.select %{{.*}}, %[[INNER]]
  // CHECK-NEXT: tt.reduce.return %[[OUTER]]
  %0 = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %less = arith.cmpi slt, %a, %b : i32
    %outer = scf.if %less -> i32 {
      %inner = scf.if %flag -> i32 {
        %sum = arith.addi %a, %b : i32
        scf.yield %sum : i32
      } else {
        scf.yield %a : i32
      }
      scf.yield %inner : i32
    } else {
      scf.yield %b : i32
    }
    tt.reduce.return %outer : i32
  }) : (tensor<64xi32>) -> i32

  // The branch may be what keeps the divisor from being zero.
  // CHECK: scf.if
  // CHECK-NEXT: arith.divsi
  %1 = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %result = scf.if %flag -> i32 {
      %quotient = arith.divsi %a, %b : i32
      scf.yield %quotient : i32
    } else {
      scf.yield %a : i32
    }
    tt.reduce.return %result : i32
  }) : (tensor<64xi32>) -> i32
  tt.return
}
