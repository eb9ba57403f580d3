// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-withhold-false-facts \
// RUN:   | FileCheck %s --check-prefixes=CHECK,DEFAULT
// RUN: flagtree-opt %s -split-input-file \
// RUN:   -flagtree-nvidia-withhold-false-facts="checks-signs=false overrates-divisors=false" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,OTHER

// CHECK-LABEL: @broken_runs
// DEFAULT: arith.subi {{.*}} {tt.divisibility = dense<1> : tensor<1xi32>}
// OTHER: arith.subi %{{[0-9]+}}, %{{[0-9]+}} : tensor
// CHECK: arith.addi %{{[0-9]+}}, %{{[0-9]+}} : tensor
// CHECK: arith.trunci {{.*}} {tt.contiguity = dense<1> {{.*}} to tensor<256xi8>
// CHECK: arith.trunci %{{[0-9]+}} : tensor<256xi32> to tensor<256xi16>
tt.func public @broken_runs(%n: i32 {tt.divisibility = 4 : i32})
    -> (tensor<256xi32>, tensor<256xi32>, tensor<256xi8>, tensor<256xi16>) {
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %ns = tt.splat %n : i32 -> tensor<256xi32>
  %down = arith.subi %ns, %range : tensor<256xi32>
  %up = arith.addi %ns, %range : tensor<256xi32>
  %bytes = arith.trunci %range : tensor<256xi32> to tensor<256xi8>
  %shorts = arith.trunci %range : tensor<256xi32> to tensor<256xi16>
  tt.return %down, %up, %bytes, %shorts : tensor<256xi32>, tensor<256xi32>, tensor<256xi8>, tensor<256xi16>
}

// -----

// DEFAULT: conditions = [
// CHECK-LABEL: @shifted_dividend
// DEFAULT: arith.divsi %{{[0-9]+}}, %cst : tensor
// OTHER: arith.divsi {{.*}} {tt.constancy = dense<1>
// CHECK-NEXT: arith.remsi %{{[0-9]+}}, %cst : tensor
tt.func public @shifted_dividend(%n: i32 {tt.divisibility = 16 : i32}) -> (tensor<64xi32>, tensor<64xi32>) {
  %sixteen = arith.constant dense<16> : tensor<64xi32>
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %ns = tt.splat %n : i32 -> tensor<64xi32>
  %shifted = arith.addi %range, %ns : tensor<64xi32>
  %quotient = arith.divsi %shifted, %sixteen : tensor<64xi32>
  %remainder = arith.remsi %range, %sixteen : tensor<64xi32>
  tt.return %quotient, %remainder : tensor<64xi32>, tensor<64xi32>
}

// -----

// CHECK-LABEL: @pointers
// CHECK: tt.bitcast {{.*}} {tt.contiguity = dense<1> : tensor<1xi32>, tt.divisibility = dense<2>
// CHECK: tt.load {{.*}} {tt.constancy = dense<1>
tt.func public @pointers(%base: !tt.ptr<i32>, %flag: i1) -> (tensor<64x!tt.ptr<i16>>, tensor<64xi32>) {
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %bases = tt.splat %base : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>>
  %words = tt.addptr %bases, %range : tensor<64x!tt.ptr<i32>>, tensor<64xi32>
  %halves = tt.bitcast %words : tensor<64x!tt.ptr<i32>> -> tensor<64x!tt.ptr<i16>>
  %mask = tt.splat %flag : i1 -> tensor<64xi1>
  %x = tt.load %bases, %mask, %range : tensor<64x!tt.ptr<i32>>
  tt.return %halves, %x : tensor<64x!tt.ptr<i16>>, tensor<64xi32>
}

// -----

// The producer's vectors follow what is withheld, also behind a reshape.
// CHECK-LABEL: @marked
// CHECK: arith.remsi {{.*}}tt.contiguity = dense<1>
// CHECK: tt.load {{.*}}flagtree.vector = array<i64: 1, 1>
tt.func public @marked(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}) -> tensor<4x16xf16> {
  %i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %tile = tt.reshape %i : tensor<64xi32> -> tensor<4x16xi32>
  %sixteen = arith.constant dense<16> : tensor<4x16xi32>
  %below = arith.subi %tile, %sixteen : tensor<4x16xi32>
  %rests = arith.remsi %below, %sixteen : tensor<4x16xi32>
  %base = tt.splat %x : !tt.ptr<f16> -> tensor<4x16x!tt.ptr<f16>>
  %pointers = tt.addptr %base, %rests : tensor<4x16x!tt.ptr<f16>>, tensor<4x16xi32>
  %loaded = tt.load %pointers {flagtree.vector = array<i64: 1, 8>} : tensor<4x16x!tt.ptr<f16>>
  tt.return %loaded : tensor<4x16xf16>
}
