// RUN: flagtree-opt %s -flagtree-nvidia-move-bases | FileCheck %s
// RUN: flagtree-opt %s -flagtree-nvidia-explain-widths -remarks-filter=flagtree 2>&1 | FileCheck %s --check-prefix=WIDTH

// CHECK-LABEL: @rows
// CHECK: %[[LANES:.*]] = tt.make_range
// CHECK: scf.for %[[I:[a-z0-9]+]]
// CHECK: tt.addptr %arg0, %[[I]] : !tt.ptr<f16>, i32
// CHECK: tt.addptr %{{.*}}, %[[LANES]]
// Here the start may be so near the limit that the offsets wrap.
// CHECK: scf.for
// CHECK: arith.addi
// This loop has a reduction.
// CHECK: scf.for
// CHECK: arith.addi
// WIDTH: rows are not known to start at aligned addresses
tt.func public @rows(%row: !tt.ptr<f16>, %n: i32, %x: tensor<512xf16>) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 512 : i32
  %lanes = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %rows = tt.splat %row : !tt.ptr<f16> -> tensor<512x!tt.ptr<f16>>
  scf.for %i = %zero to %n step %step : i32 {
    %start = tt.splat %i : i32 -> tensor<512xi32>
    %offsets = arith.addi %start, %lanes : tensor<512xi32>
    %p = tt.addptr %rows, %offsets : tensor<512x!tt.ptr<f16>>, tensor<512xi32>
    tt.store %p, %x : tensor<512x!tt.ptr<f16>>
  }
  scf.for %i = %n to %n step %step : i32 {
    %start = tt.splat %i : i32 -> tensor<512xi32>
    %offsets = arith.addi %start, %lanes : tensor<512xi32>
    %p = tt.addptr %rows, %offsets : tensor<512x!tt.ptr<f16>>, tensor<512xi32>
    tt.store %p, %x : tensor<512x!tt.ptr<f16>>
  }
  scf.for %i = %zero to %n step %step : i32 {
    %start = tt.splat %i : i32 -> tensor<512xi32>
    %offsets = arith.addi %start, %lanes : tensor<512xi32>
    %p = tt.addptr %rows, %offsets : tensor<512x!tt.ptr<f16>>, tensor<512xi32>
    %tile = tt.load %p : tensor<512x!tt.ptr<f16>>
    %total = "tt.reduce"(%tile) <{axis = 0 : i32}> ({
    ^bb0(%a: f16, %b: f16):
      %sum = arith.addf %a, %b : f16
      tt.reduce.return %sum : f16
    }) : (tensor<512xf16>) -> f16
    tt.store %row, %total : !tt.ptr<f16>
  }
  tt.return
}
