// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-mark-rows=threads=128 | FileCheck %s
// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-mark-rows=threads=64 | FileCheck %s --check-prefix=TWO

// CHECK-LABEL: @copy
// CHECK-NOT: row_is_aligned
// TWO-LABEL: @copy
// TWO-NOT: row_is_aligned
tt.func public @copy(%x: !tt.ptr<f16>) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %p = tt.addptr %xs, %i : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %row = tt.load %p : tensor<1024x!tt.ptr<f16>>
  tt.store %p, %row : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// CHECK-LABEL: @exponentials
// CHECK-NOT: row_is_aligned
// TWO-LABEL: @exponentials
// TWO: tt.load {{.*}}row_is_aligned = false
tt.func public @exponentials(%x: !tt.ptr<f16>) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %xs = tt.splat %x : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %p = tt.addptr %xs, %i : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %row = tt.load %p : tensor<1024x!tt.ptr<f16>>
  %terms = math.exp %row : tensor<1024xf16>
  %total = "tt.reduce"(%terms) <{axis = 0 : i32}> ({
  ^bb0(%a: f16, %b: f16):
    %sum = arith.addf %a, %b : f16
    tt.reduce.return %sum : f16
  }) : (tensor<1024xf16>) -> f16
  tt.store %x, %total : !tt.ptr<f16>
  tt.return
}
