// RUN: flagtree-opt %s -flagtree-structure-accesses -remarks-filter=flagtree -o /dev/null 2>&1 | FileCheck %s

func.func @reasons(%base: !tt.ptr<f32>, %table: tensor<8x!tt.ptr<i32>>, %n: i32, %x: tensor<8xf32>) {
  %range = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %sizes = tt.splat %n : i32 -> tensor<8xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
  %plain = tt.addptr %bases, %range : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  // CHECK: :[[#@LINE+1]]:{{.*}}[Passed] strided block{{.*}}the store is a base and strides"
  tt.store %plain, %x : tensor<8x!tt.ptr<f32>>

  %wrapped = arith.remsi %range, %sizes : tensor<8xi32>
  %guarded = tt.addptr %bases, %wrapped : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  // CHECK: :[[#@LINE+1]]:{{.*}}[Passed]{{.*}}in tiles where % and // stay within one period
  tt.store %guarded, %x : tensor<8x!tt.ptr<f32>>

  %two = arith.constant dense<2> : tensor<8xi32>
  %halves = arith.divsi %range, %two : tensor<8xi32>
  %never = tt.addptr %bases, %halves : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  // CHECK: :[[#@LINE+1]]:{{.*}}[Missed]{{.*}}there is no tile where % and //
  tt.store %never, %x : tensor<8x!tt.ptr<f32>>

  %loaded = tt.load %table : tensor<8x!tt.ptr<i32>>
  %moved = arith.xori %loaded, %sizes : tensor<8xi32>
  %scattered = tt.addptr %bases, %moved : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  // CHECK: :[[#@LINE+1]]:{{.*}}[Missed]{{.*}}depend on a tile of loaded values (line [[#@LINE-3]])
  tt.store %scattered, %x : tensor<8x!tt.ptr<f32>>

  %squares = arith.muli %range, %range : tensor<8xi32>
  %curved = tt.addptr %bases, %squares : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
  // CHECK: :[[#@LINE+1]]:{{.*}}[Missed]{{.*}}depend on a product of two tiles
  tt.store %curved, %x : tensor<8x!tt.ptr<f32>>

  %holed = arith.cmpi ne, %range, %sizes : tensor<8xi32>
  // CHECK: :[[#@LINE+1]]:{{.*}}[Missed]{{.*}}its mask is not a box{{.*}}such as == or !=
  tt.store %plain, %x, %holed : tensor<8x!tt.ptr<f32>>
  return
}
