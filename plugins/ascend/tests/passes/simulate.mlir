// RUN: flagtree-opt %S/emit-linalg.mlir -flagtree-trace-pointers -flagtree-ascend-plan-tiles=elements=1024 -flagtree-delay-loads -flagtree-ascend-emit-linalg=elements=1024 -flagtree-ascend-tidy -flagtree-ascend-simulate | FileCheck %s

// The sub-tiles stay, and copies are tile IR's accesses again.
// CHECK-LABEL: func.func @chain
// CHECK-NOT: memref
// CHECK: tile.load {{.*}} : tensor<1024xf32>
// CHECK: math.exp {{.*}} : tensor<1024xf32>
// CHECK: tile.store
// CHECK-NOT: memref
