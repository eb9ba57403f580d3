// RUN: flagtree-opt %S/fit-to-chip.mlir -flagtree-ascend-fit-to-chip=elements=1024 -flagtree-ascend-tidy -flagtree-ascend-simulate | FileCheck %s

// The sub-tiles stay, and copies are tile IR's accesses again.
// CHECK-LABEL: func.func @chain
// CHECK-NOT: memref
// CHECK: tile.load {{.*}} : tensor<1024xf32>
// CHECK: math.exp {{.*}} : tensor<1024xf32>
// CHECK: tile.store
// CHECK-NOT: memref
