// RUN: flagtree-opt %s -flagtree-nvidia-divide-by-multiplying | FileCheck %s

// One multiplier and one shift serve both. A program's index is not fixed.
// CHECK: conditions = [
// CHECK: @divide(%{{[a-z0-9]+}}: tensor<64xi32>, %{{[a-z0-9]+}}: i32, %{{[a-z0-9]+}}: i32, %{{[a-z0-9]+}}: i32)
// CHECK-NOT: arith.{{div|rem}}si
// CHECK: tt.get_program_id
// CHECK: arith.divsi
tt.func public @divide(%x: tensor<64xi32>, %n: i32) -> tensor<64xi32> {
  %fixed = tt.splat %n : i32 -> tensor<64xi32>
  %quotient = arith.divsi %x, %fixed : tensor<64xi32>
  %remainder = arith.remsi %quotient, %fixed : tensor<64xi32>
  %program = tt.get_program_id x : i32
  %varying = tt.splat %program : i32 -> tensor<64xi32>
  %result = arith.divsi %remainder, %varying : tensor<64xi32>
  tt.return %result : tensor<64xi32>
}
