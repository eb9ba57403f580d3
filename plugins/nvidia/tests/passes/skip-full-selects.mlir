// RUN: flagtree-opt %s -flagtree-nvidia-skip-full-selects | FileCheck %s

// CHECK: %[[SCORES:.*]] = tt.dot
// CHECK: scf.if
// CHECK-NEXT: scf.yield %[[SCORES]]
// CHECK: else
// CHECK: arith.select %{{.*}}, %[[SCORES]]
tt.func public @scores(%n: i32, %x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %result = scf.for %i = %n to %n step %n iter_args(%last = %x) -> tensor<64x64xf32> : i32 {
    %limits = tt.splat %i : i32 -> tensor<64xi32>
    %inside = arith.cmpi slt, %range, %limits : tensor<64xi32>
    %row = tt.expand_dims %inside {axis = 0 : i32} : tensor<64xi1> -> tensor<1x64xi1>
    %mask = tt.broadcast %row : tensor<1x64xi1> -> tensor<64x64xi1>
    %scores = tt.dot %x, %x, %last : tensor<64x64xf32> * tensor<64x64xf32> -> tensor<64x64xf32>
    %masked = arith.select %mask, %scores, %x : tensor<64x64xi1>, tensor<64x64xf32>
    scf.yield %masked : tensor<64x64xf32>
  }
  tt.return %result : tensor<64x64xf32>
}
