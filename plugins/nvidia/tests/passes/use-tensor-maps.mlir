// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-use-tensor-maps | FileCheck %s

// CHECK: arguments = [{columns = 64 : i64, kind = "tensor_map", pointer = 0 : i64, rows = 256 : i64
// CHECK-SAME: conditions = [
// CHECK: @operand({{.*}}, %[[MAP:[a-z0-9]+]]: !tt.tensordesc<tensor<1x1x256x64xf16>>)
// CHECK: %[[A:.*]] = tt.descriptor_load %[[MAP]]
// CHECK: tt.dot %[[A]]
tt.func public @operand(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %stride: i32 {tt.divisibility = 8 : i32}, %n: i32, %b: tensor<64x64xf16>, %zero: tensor<256x64xf32>) -> tensor<256x64xf32> {
  %rows = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %strides = tt.splat %stride : i32 -> tensor<256xi32>
  %starts = arith.muli %rows, %strides : tensor<256xi32>
  %down = tt.expand_dims %starts {axis = 1 : i32} : tensor<256xi32> -> tensor<256x1xi32>
  %downs = tt.broadcast %down : tensor<256x1xi32> -> tensor<256x64xi32>
  %columns = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %along = tt.expand_dims %columns {axis = 0 : i32} : tensor<64xi32> -> tensor<1x64xi32>
  %alongs = tt.broadcast %along : tensor<1x64xi32> -> tensor<256x64xi32>
  %offsets = arith.addi %downs, %alongs : tensor<256x64xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<256x64x!tt.ptr<f16>>
  %p = tt.addptr %bases, %offsets : tensor<256x64x!tt.ptr<f16>>, tensor<256x64xi32>
  %sum = scf.for %i = %n to %n step %n iter_args(%sofar = %zero) -> tensor<256x64xf32> : i32 {
    %a = tt.load %p : tensor<256x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<256x64xf16> * tensor<64x64xf16> -> tensor<256x64xf32>
    scf.yield %next : tensor<256x64xf32>
  }
  tt.return %sum : tensor<256x64xf32>
}

// -----

// CHECK-LABEL: @misaligned_rows
// CHECK-NOT: tt.descriptor_load
tt.func public @misaligned_rows(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %stride: i32, %n: i32, %b: tensor<64x64xf16>, %zero: tensor<256x64xf32>) -> tensor<256x64xf32> {
  %rows = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %strides = tt.splat %stride : i32 -> tensor<256xi32>
  %starts = arith.muli %rows, %strides : tensor<256xi32>
  %down = tt.expand_dims %starts {axis = 1 : i32} : tensor<256xi32> -> tensor<256x1xi32>
  %downs = tt.broadcast %down : tensor<256x1xi32> -> tensor<256x64xi32>
  %columns = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %along = tt.expand_dims %columns {axis = 0 : i32} : tensor<64xi32> -> tensor<1x64xi32>
  %alongs = tt.broadcast %along : tensor<1x64xi32> -> tensor<256x64xi32>
  %offsets = arith.addi %downs, %alongs : tensor<256x64xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<256x64x!tt.ptr<f16>>
  %p = tt.addptr %bases, %offsets : tensor<256x64x!tt.ptr<f16>>, tensor<256x64xi32>
  %sum = scf.for %i = %n to %n step %n iter_args(%sofar = %zero) -> tensor<256x64xf32> : i32 {
    %a = tt.load %p : tensor<256x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<256x64xf16> * tensor<64x64xf16> -> tensor<256x64xf32>
    scf.yield %next : tensor<256x64xf32>
  }
  tt.return %sum : tensor<256x64xf32>
}

// -----

// CHECK-LABEL: @after_a_write
// CHECK-NOT: tt.descriptor_load
tt.func public @after_a_write(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %stride: i32 {tt.divisibility = 8 : i32}, %n: i32, %b: tensor<64x64xf16>, %zero: tensor<256x64xf32>) -> tensor<256x64xf32> {
  %rows = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %strides = tt.splat %stride : i32 -> tensor<256xi32>
  %starts = arith.muli %rows, %strides : tensor<256xi32>
  %down = tt.expand_dims %starts {axis = 1 : i32} : tensor<256xi32> -> tensor<256x1xi32>
  %downs = tt.broadcast %down : tensor<256x1xi32> -> tensor<256x64xi32>
  %columns = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %along = tt.expand_dims %columns {axis = 0 : i32} : tensor<64xi32> -> tensor<1x64xi32>
  %alongs = tt.broadcast %along : tensor<1x64xi32> -> tensor<256x64xi32>
  %offsets = arith.addi %downs, %alongs : tensor<256x64xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<256x64x!tt.ptr<f16>>
  %p = tt.addptr %bases, %offsets : tensor<256x64x!tt.ptr<f16>>, tensor<256x64xi32>
  %sum = scf.for %i = %n to %n step %n iter_args(%sofar = %zero) -> tensor<256x64xf32> : i32 {
    %a = tt.load %p : tensor<256x64x!tt.ptr<f16>>
    %next = tt.dot %a, %b, %sofar : tensor<256x64xf16> * tensor<64x64xf16> -> tensor<256x64xf32>
    %one = arith.constant 1.0 : f16
    tt.store %base, %one : !tt.ptr<f16>
    scf.yield %next : tensor<256x64xf32>
  }
  tt.return %sum : tensor<256x64xf32>
}
