// RUN: flagtree-opt %s -split-input-file \
// RUN:   -flagtree-nvidia-specialize-alignment="threads=32 divisors=8,2,8" | FileCheck %s

// Four floats make the widest access. This launch has two, and `%other` does not matter.
// CHECK: divisors = [{argument = 1 : i64, assumed = 2 : i64, greatest = 4 : i64}]
// CHECK: @rows(%{{.*}}, %{{.*}}: i32 {tt.divisibility = 2 : i32}, %{{.*}}: i32)
tt.func public @rows(%base: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %stride: i32, %other: i32) {
  %row = tt.get_program_id x : i32
  %offset = arith.muli %row, %stride : i32
  %start = tt.addptr %base, %offset : !tt.ptr<f32>, i32
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %starts = tt.splat %start : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>>
  %p = tt.addptr %starts, %range : tensor<256x!tt.ptr<f32>>, tensor<256xi32>
  %x = tt.load %p : tensor<256x!tt.ptr<f32>>
  tt.return
}

// -----

// CHECK-NOT: divisors
// CHECK: @flat_array
tt.func public @flat_array(%base: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %size: i32, %other: i32) {
  %block = arith.constant 256 : i32
  %program = tt.get_program_id x : i32
  %first = arith.muli %program, %block : i32
  %firsts = tt.splat %first : i32 -> tensor<256xi32>
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %offsets = arith.addi %firsts, %range : tensor<256xi32>
  %sizes = tt.splat %size : i32 -> tensor<256xi32>
  %mask = arith.cmpi slt, %offsets, %sizes : tensor<256xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>>
  %p = tt.addptr %bases, %offsets : tensor<256x!tt.ptr<f32>>, tensor<256xi32>
  %x = tt.load %p, %mask : tensor<256x!tt.ptr<f32>>
  tt.return
}
